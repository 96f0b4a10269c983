"""A protocol as one self-contained page: it asks the questions, and shows the chart."""

import json
from html import escape
from importlib.resources import files

from afakit._reports.document import document, paragraphs
from afakit._reports.protocol import wording
from afakit._reports.protocol.steps import Protocol


def _chart(protocol: Protocol, number: int) -> tuple[str, str]:
    """A step's own box, and the list of all that follows it."""
    step = protocol["steps"][number]
    if not step["branches"]:
        answer = f"Predict <strong>{escape(step['answer'])}</strong>"
        spent = f"<small>spent {step['spent']:g}</small>"
        return f'<p class="box end" id="step-{number}">{answer} {spent}</p>', ""
    items = []
    for branch in step["branches"]:
        share = wording.share(protocol["steps"][branch["step"]])
        label = f"<p>{escape(wording.condition(step, branch))} <small>({share})</small></p>"
        box, rest = _chart(protocol, branch["step"])
        items.append(f'<li><div class="branch">{label}{box}</div>{rest}</li>')
    box = f'<p class="box" id="step-{number}">{escape(wording.action(step))}</p>'
    return box, f"<ul>{''.join(items)}</ul>"


def render(protocol: Protocol) -> str:
    assets = files("afakit._reports.protocol")
    title = wording.title(protocol)
    body = f"""<h1>{escape(title)}</h1>
{paragraphs(wording.figures(protocol))}
<section id="interview" data-protocol="{escape(json.dumps(protocol))}" hidden>
<h2>Go through a case</h2>
<ol id="answers"></ol>
<form id="question" novalidate>
<label id="name" for="number"></label>
<p id="hint"></p>
<input id="number" autocomplete="off" aria-describedby="hint mistake">
<select id="category" aria-describedby="hint mistake"></select>
<p id="mistake" role="alert"></p>
<button>Next</button> <button id="skip" type="button">No value</button>
</form>
<p id="result" class="box end" tabindex="-1"></p>
<p>Spent: <span id="spent"></span></p>
<button id="back" type="button">Back</button> <button id="restart" type="button">New case</button>
</section>
<h2>The chart</h2>
<div id="chart">{"".join(_chart(protocol, 0))}</div>
<h2>Notes</h2>
{paragraphs(wording.notes(protocol))}"""
    style = (assets / "page.css").read_text("utf-8")
    return document(title, body, style, (assets / "interview.js").read_text("utf-8"))
