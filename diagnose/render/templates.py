"""Loads the templates in `reports/`."""

import re
from collections.abc import Callable
from functools import cache

from jinja2 import Environment, FunctionLoader, StrictUndefined, Template
from markupsafe import Markup

from diagnose.wording.catalogue import resource

_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]{0,20}(?: \w{1,26}=[A-Za-z]{1,8}\b| uniform\b)?", re.ASCII)
_UNBROKEN = re.compile(r"\[[−+\d.%]{1,12}, [−+\d.%]{1,12}\]|\d{4}-\d\d-\d\d")


@cache
def template(name: str, escape: Callable[[object], str] | None = None) -> Template:
    """A compiled template. All that it prints passes through `escape`, or is escaped as HTML."""
    environment = Environment(
        loader=FunctionLoader(resource),
        autoescape=escape is None,
        finalize=escape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # each template runs once, so optimising costs more than it saves
    )
    environment.filters["prose"] = _prose
    return environment.get_template(name)


def _prose(text: str) -> Markup:
    """Plain text as HTML, with flags set as code and intervals and dates kept on one line."""
    html = _FLAG.sub(r'<code class="whole">\g<0></code>', str(Markup.escape(text)))
    return Markup(_UNBROKEN.sub(r'<span class="whole">\g<0></span>', html))
