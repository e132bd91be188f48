"""Hydra and OmegaConf save a config with its `${...}` references unresolved."""

import re

from diagnose.datatypes.log import ConfigValue
from diagnose.load import limits

_REFERENCE = re.compile(r"\$\{(\.*)([\w.\[\]-]+)\}")
_LONGEST_CHAIN = 8


def resolved(values: dict[str, ConfigValue]) -> dict[str, ConfigValue]:
    """Follow plain references. No resolver is run, so a value that needs one is left out."""
    for _ in range(_LONGEST_CHAIN):
        references = {key: found for key, v in values.items() if (found := _REFERENCE.fullmatch(str(v)))}
        if not references or len(references) * len(values) > 10 * limits.CONFIG_VALUES:
            break
        followed = {key: value for key, value in values.items() if key not in references}
        for key, (dots, path) in ((key, found.groups()) for key, found in references.items()):
            section = key.split(".")[: -len(dots)] if dots else []
            target = ".".join([*section, re.sub(r"\[(\w+)\]", r".\1", path)])
            followed |= {
                key + name.removeprefix(target): value
                for name, value in values.items()
                if name == target or name.startswith(f"{target}.")
            }
        values = followed
    return {key: value for key, value in values.items() if "${" not in str(value) and value != "???"}
