"""The prompts for writing arguments and replies.

Their examples come from an imaginary hotel, so that they favour no real tool. They are short
because a laptop reads only some tens of tokens a second.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from assistant.providers.base import ModelTurn, ToolSpec, UserTurn
from assistant.providers.local.choosing import sentences
from assistant.providers.local.details import properties_of
from assistant.providers.local.history import Entry, Speech, spoken
from assistant.providers.local.interface import ASSISTANT, Prompt, line, turn

# How much of the earlier conversation a prompt recalls, in characters.
RECALL_FOR_ARGUMENTS = 400
RECALL_FOR_REPLIES = 1600
DECIMAL_COMMA = re.compile(r"(?<![\d.,])(\d+(?:\.\d{3})*),(\d\d)(?![.,]?\d)")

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

NOTE_EXAMPLES = """The assistant passes each note on to the user, briefly, and adds nothing to it.

Note: A link is now shown below. The cleaners are told only once the user presses it.
Assistant, in English: Press the link below to reach the cleaners.

Note: A link is now shown below. The porters are told only once the user presses it.
Assistant, en español: Pulsa el enlace de abajo para avisar al personal.

Note: The user already has a table. To change it, the user calls the restaurant.
Assistant, in English: You already have a table. To change it, call the restaurant.

Note: No map can be shown here. Offer to give directions instead.
Assistant, en español: Aquí no puedo mostrar un mapa, pero puedo darte indicaciones.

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


def arguments(tool: ToolSpec, message: str, earlier: Sequence[Speech]) -> Prompt:
    recalled = " ".join(entry.text for entry in latest(earlier[-2:], RECALL_FOR_ARGUMENTS))
    fields = "; ".join(field(*each) for each in properties_of(tool).items())
    return Prompt(
        ARGUMENT_EXAMPLES,
        (f"Earlier: {line(recalled)}\n" if recalled else "")
        + f"Message: {line(message)}\nForm: {sentences(tool)[0]} {fields}\nJSON:",
    )


def note(text: str, language: str) -> Prompt:
    speaker = "Assistant, en español" if language == "es" else "Assistant, in English"
    return Prompt(NOTE_EXAMPLES, f"Note: {line(text)}\n{speaker}:")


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
    # The model reads 60,00 as 6000.
    text = DECIMAL_COMMA.sub(lambda n: f"{n[1].replace('.', '')}.{n[2]}", transcript(history))
    return Prompt(turn("system", instruction.strip()), text)


def transcript(history: Sequence[Entry]) -> str:
    """Without results: the replies have told them, and the model would make up more like them."""
    said = spoken(history)
    recalled = [*latest(said[:-1], RECALL_FOR_REPLIES), *said[-1:]]
    speakers = {UserTurn: "user", ModelTurn: "assistant"}
    return "".join(turn(speakers[type(each)], each.text) for each in recalled) + ASSISTANT


def latest(history: Sequence[Speech], characters: int) -> list[Speech]:
    """The last whole entries that fit."""
    kept: list[Speech] = []
    for entry in reversed(history):
        characters -= len(entry.text)
        if characters < 0:
            break
        kept.insert(0, entry)
    return kept


def field(name: str, schema: dict[str, Any]) -> str:
    description = schema.get("description", "").partition(". ")[0].rstrip(".")
    return line(f"{name} ({description})" if description else name)
