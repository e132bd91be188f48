from benchmarks.accuracy import sweeps


def test_equal_recipes_are_rarely_told_apart_and_a_real_winner_is_found():
    equal, unequal = sweeps.Sweep(seed_sd=0.002), sweeps.Sweep(seed_sd=0.001, gain=0.008)
    assert sum(sweeps.is_wrong(equal, sweeps.run(equal, seed)) for seed in range(40)) <= 4
    assert [sweeps.run(unequal, seed).winner for seed in range(5)] == ["0"] * 5
