"""The summary for a pull-request comment."""

import re

from diagnose.judge.result import Result
from diagnose.render.reading import reading
from diagnose.render.summary import summarise
from diagnose.render.tasks import as_part, overview
from diagnose.render.templates import template
from diagnose.version import VERSION
from diagnose.wording.catalogue import LONGEST_TEXT, clip, one_line

MARKS = {
    "pass": "✅",
    "warn": "⚠️",
    "fail": "❌",
    "skipped": "⚪",
    "inconclusive": "❔",
    "not_applicable": "➖",
    "waived": "🔕",
}

# An underscore inside a word is never emphasis, and column names are full of them.
_MARKUP = re.compile(r"[\\`*\[<>|~&$#{}]|(?<![^\W_])_|_(?![^\W_])")
# Mentions, references, bare links and emoji codes are found after escapes are read, so split them.
_LINKED = re.compile(r"[@#](?=\S)|!(?=\d)|:(?=[/a-z_+])|\bwww(?=\.)|\bGH(?=-\d)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def to_markdown(*results: Result) -> str:
    """Write the verdict, figures, checklist and findings as GitHub-flavoured Markdown."""
    say = results[0].wording
    summaries = [summarise(result, say) for result in results]
    whole = overview(results, summaries, say)
    shared = {"say": say, "marks": MARKS, "version": VERSION}
    texts = [
        template("summary.md.j2", as_text).render(
            shared,
            summary=as_part(summary, result, results, say) if whole else summary,
            is_part=whole is not None,
            read=reading(result, say),
            command=result.command,
            policy=result.outcome.policy,
        )
        for result, summary in zip(results, summaries, strict=True)
    ]
    lead = (
        [template("tasks.md.j2", as_text).render(shared, whole=whole, summary=whole.summary)] if whole else []
    )
    return "\n".join([*lead, *texts])


def as_text(value: object) -> str:
    text = _LINKED.sub(rf"\g<0>{_WORD_JOINER}", clip(one_line(str(value)), LONGEST_TEXT))
    return _MARKUP.sub(r"\\\g<0>", text)
