"""The prompts for writing arguments and replies.

Their examples come from an imaginary hotel, so that they favour no real tool. They are short
because a laptop reads only some tens of tokens a second.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from assistant.providers.base import ModelTurn, ToolSpec, UserTurn
from assistant.providers.local.choosing import sentences
from assistant.providers.local.copied_arguments import Detail
from assistant.providers.local.history import Entry, Outcome, in_words, text_of
from assistant.providers.local.interface import ASSISTANT, Prompt, line, turn

# How much of the earlier conversation a prompt recalls, in characters.
RECALL_FOR_ARGUMENTS = 400
RECALL_FOR_REPLIES = 1600
SPANISH = re.compile(
    r"[¿¡]|\b(el|los|las|del|una?|qu[eé]|por|para|mis?|quiero|necesito)\b", re.IGNORECASE
)

ARGUMENT_EXAMPLES = """Each form is filled in from the message alone, in the message's language.

Message: Get maintenance to look at room 12, the tap drips all night
Form: Requests a repair. title (A short title); details (What is wrong)
JSON: {"title": "Dripping tap in room 12", "details": "The tap in room 12 drips all night."}

Message: Déjale una nota a Ana diciendo que llego tarde
Form: Leaves a note. guest (Who it is for); heading (A heading); text (The note)
JSON: {"guest": "Ana", "heading": "Llego tarde", "text": "Hola, llego tarde."}

Earlier: Booking B-7 is for two nights from Monday.
Message: can you pass that on to Joe
Form: Leaves a note. guest (Who it is for); heading (A heading); text (The note)
JSON: {"guest": "Joe", "heading": "Booking B-7", "text": "Hello, booking B-7 is for two nights \
from Monday."}

"""

# No failure is among them: the model would copy one wherever it is unsure.
REPORT_EXAMPLES = """The assistant tells the user each result briefly, in the user's language, \
and adds nothing to it.

User: Get the tap fixed
Result of request repair: DONE. job id: J-58, status: queued
Assistant: I have requested the repair. Its number is J-58, and it is queued.

User: ¿Cómo va mi reserva?
Result of get booking: DONE. booking id: B-9, status: confirmed, nights: 2, price: 180.00 EUR
Assistant, en español: Tu reserva B-9 está confirmada: 2 noches por 180.00 EUR.

User: how do i find the spa
Result of show map: DONE. for model: A link is now shown below. It opens once the user presses it.
Assistant: Press the link below to open it.

User: Where is my laundry?
Result of get laundry: DONE. bag id: L-3, status: washed, collected on: 2020-05-02, cleaner: \
Blanco, due on: 2020-05-04
Assistant: Bag L-3 has been washed. The cleaner is Blanco, and it is due on 2020-05-04.

User: Quiero un taxi
Result of offer taxi: DONE. for model: A link is now shown below. It comes once the user presses it.
Assistant, en español: Pulsa el enlace de abajo para pedir un taxi.

User: Take the 8.00 for the minibar off
Result of credit bill: DONE. credit: 8.00 EUR, status: approved, not yet applied
Assistant: A credit of 8.00 EUR is approved, but not yet applied.

User: what have i booked
Result of list bookings: DONE. Several, to be listed.
Assistant: Here are your bookings:

"""

FAILURE_EXAMPLES = """User: ¿Está confirmada mi reserva B-4?
Result of get booking: FAILED. No booking B-4 was found.
Assistant, en español: Lo siento, no encontré la reserva B-4.

User: Book a table for six
Result of book table: FAILED. A manager rejected this. Reason: the kitchen is closed
Assistant: Sorry, the table was not booked. A manager rejected the request, with this reason: \
"the kitchen is closed".

"""

KEY_WORD_EXAMPLES = """Each message is rewritten as a short search in English.

Message: Can I bring my dog along?
Search: bring dog

Message: do you have parkng
Search: parking

Message: ¿A qué hora cierra la piscina?
Search: swimming pool closing time

Message: and how much is that?
Search: how much

Message: We land very early, my husband hates waiting, so can we check in before noon?
Search: early check in

Message: perdí mi llave
Search: lost key

"""

QUESTION_EXAMPLES = """The assistant asks for what is missing, in the user's language.

User: Cancela mi reserva
Missing: booking id (The booking's code)
Assistant: ¿Cuál es el código de la reserva?

User: Text my wife that I landed
Missing: phone (The recipient's number)
Assistant: What phone number should I send it to?

User: I'd like to leave a tip
Missing: amount (How much to tip)
Assistant: How much would you like to tip?

User: Quiero pagar la reserva B-2
Missing: amount (How much to pay)
Assistant: ¿Cuánto quieres pagar?

User: is my booking confirmed
Missing: booking id (The booking's code)
Assistant: What is the booking number?

"""


def arguments(tool: ToolSpec, message: str, earlier: Sequence[Entry]) -> Prompt:
    said = [entry for entry in earlier if not isinstance(entry, Outcome)]
    recalled = " ".join(text_of(entry) for entry in latest(said[-2:], RECALL_FOR_ARGUMENTS))
    fields = "; ".join(field(*each) for each in tool.parameters.get("properties", {}).items())
    return Prompt(
        ARGUMENT_EXAMPLES,
        (f"Earlier: {line(recalled)}\n" if recalled else "")
        + f"Message: {line(message)}\nForm: {sentences(tool)[0]} {fields}\nJSON:",
    )


def question(message: str, missing: Detail) -> Prompt:
    wanted = field(missing.name.replace("_", " "), missing.schema)
    return Prompt(QUESTION_EXAMPLES, f"User: {line(message)}\nMissing: {wanted}\nAssistant:")


def opening(message: str, missing: Detail) -> str:
    """A question's first words. Without them the model may hand the user's own question back."""
    if is_spanish(message):
        return "¿Cuánto" if missing.money else "¿Cuál es"
    if missing.noun:
        return f"What is the {line(missing.noun)} number"
    return "How much" if missing.money else "What is"


def report(message: str, outcomes: Sequence[Outcome]) -> Prompt:
    results = "".join(f"{described(outcome)}\n" for outcome in outcomes)
    speaker = "Assistant, en español" if is_spanish(message) else "Assistant"
    failures = FAILURE_EXAMPLES if any(outcome.failed for outcome in outcomes) else ""
    return Prompt(REPORT_EXAMPLES, f"{failures}User: {line(message)}\n{results}{speaker}:")


def lead_in(message: str, outcome: Outcome) -> Prompt:
    return report(message, [replace(outcome, value="Several, to be listed.")])


def key_words(message: str) -> Prompt:
    return Prompt(KEY_WORD_EXAMPLES, f"Message: {line(message)}\nSearch:")


def reply(system: str, tools: Sequence[ToolSpec], history: Sequence[Entry]) -> Prompt:
    abilities = ", ".join(tool.name.replace("_", " ") for tool in tools)
    if abilities:
        system += f"\nWhen asked, you can: {abilities}."
    system += "\nReply in one or two sentences, in the user's language."
    return Prompt(turn("system", system.strip()), transcript(history))


def structured(system: str, history: Sequence[Entry], schema: dict[str, Any]) -> Prompt:
    instruction = f"{system}\nAnswer with JSON that fits this schema: {json.dumps(schema)}"
    return Prompt(turn("system", instruction.strip()), transcript(history))


def transcript(history: Sequence[Entry]) -> str:
    text = ""
    for entry in [*latest(history[:-1], RECALL_FOR_REPLIES), *history[-1:]]:
        match entry:
            case UserTurn():
                text += turn("user", entry.text)
            case ModelTurn():
                text += turn("assistant", entry.text)
            case Outcome():
                text += turn("tool", described(entry))
    return text + ASSISTANT


def latest(history: Sequence[Entry], characters: int) -> list[Entry]:
    """The last whole entries that fit."""
    kept: list[Entry] = []
    for entry in reversed(history):
        characters -= len(text_of(entry))
        if characters < 0:
            break
        kept.insert(0, entry)
    return kept


def is_spanish(message: str) -> bool:
    """Left to itself, the model often answers Spanish in English."""
    return bool(SPANISH.search(message))


def field(name: str, schema: dict[str, Any]) -> str:
    description = schema.get("description", "").partition(". ")[0].rstrip(".")
    return line(f"{name} ({description})" if description else name)


def described(outcome: Outcome) -> str:
    if outcome.waiting:
        verdict = "NOT DONE YET. It awaits approval."
    elif outcome.failed:
        state = "UNKNOWN" if outcome.error.get("code") == "unknown_outcome" else "FAILED"
        verdict = f"{state}. {outcome.error.get('message') or in_words(outcome.value)}"
    else:
        verdict = f"DONE. {in_words(outcome.value)}"
    return line(f"Result of {outcome.tool.replace('_', ' ')}: {verdict}")
