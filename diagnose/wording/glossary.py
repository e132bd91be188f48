"""A field's own words, from `reports/domains/`, laid over the catalogue and the shipped rules."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files

from diagnose.datatypes.options import Domain, Language

# Expressions and placeholders name facts, so they stay. The choice of a plural is wording.
_CODE = r"\{\{.*?\}\}|\{%.*?%\}|\{\w+(?::\w+)?\}|\{\w+:|--[\w-]+"
# Quoted words that an expression prints, as in {{ 'positives' if ... else 'negatives' }}.
_PRINTED = re.compile(r"(?:(?<=^\{\{ )|(?<=else ))'[^']*'")


@dataclass(frozen=True)
class Glossary:
    terms: Mapping[str, str] = field(default_factory=dict)  # replaced in every text
    texts: Mapping[str, str] = field(default_factory=dict)  # whole texts, by their key
    needless: Sequence[str] = ()  # the reasons to skip a rule that are no gap in this field

    @classmethod
    def of(cls, domain: Domain, lang: Language) -> "Glossary":
        if not domain:
            return cls()
        file = tomllib.loads((files("diagnose.reports") / "domains" / f"{domain}.toml").read_text("utf-8"))
        return cls(**file.get(lang, {}), needless=file["needless"])

    def reword(self, key: str, text: str) -> str:
        """Reword a text before it is filled in, so that the user's own names are never touched."""
        if key in self.texts:
            return self.texts[key]
        return self._pattern.sub(self._replace, text) if self.terms else text

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self.terms, key=len, reverse=True)
        terms = (rf"\b{re.escape(term)}\b" if term.isascii() else re.escape(term) for term in longest_first)
        return re.compile(f"{_CODE}|({'|'.join(terms)})", re.ASCII | re.DOTALL | re.IGNORECASE)

    def _replace(self, found: re.Match[str]) -> str:
        if not (term := found[1]):
            return _PRINTED.sub(lambda quoted: self._pattern.sub(self._replace, quoted[0]), found[0])
        word = self.terms[term.lower()]
        return word[0].upper() + word[1:] if term[0].isupper() else word
