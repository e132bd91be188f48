"""Runs a script over reports in the Firefox on PATH. Playwright drives only its own build of Firefox."""

import json
import shutil
import subprocess

from markupsafe import escape

PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    "network.dns.disabled": True,  # switches Firefox's own traffic off
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def find():
    return next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)


def evaluate(folder, pages, function):
    """Show each (html, width) in a frame, and give what `function` makes of each one's document."""
    frames = "".join(
        f'<iframe scrolling="no" style="width:{width}px;border:0" srcdoc="{escape(html)}"></iframe>'
        for html, width in pages
    )
    answers = f"[...document.querySelectorAll('iframe')].map(frame => ({function})(frame.contentDocument))"
    script = f"<script>onload = () => dump('answers ' + JSON.stringify({answers}) + '\\n')</script>"
    (folder / "frames.html").write_text(f'<meta charset="utf-8">{frames}{script}', encoding="utf-8")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (folder / "user.js").write_text("".join(lines), encoding="utf-8")
    # Asking for a screenshot makes Firefox quit once the page has loaded.
    flags = ["--headless", "--no-remote", "--profile", folder, "--screenshot", folder / "frames.png"]
    command = [find(), *flags, "--window-size=100,100", (folder / "frames.html").as_uri()]
    output = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(output.partition("answers ")[2].splitlines()[0])
