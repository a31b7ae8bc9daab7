"""Making a tool from one typed function."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypedDict, Unpack, get_type_hints

from django_stubs_ext import StrOrPromise
from pydantic import BaseModel, ConfigDict, ValidationError

from assistant.tools.tool import ArgumentsError, Context, Effect, Json, Kind, Tool
from project.accounts.models import User

Function = Callable[[Context, Any], Any]


class Arguments(BaseModel):
    """The base of every tool's arguments."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Options(TypedDict, total=False):
    title: StrOrPromise
    resolve: Callable[[Context, Json], Json]
    permitted: Callable[[User], bool]
    sensitive: tuple[str, ...]
    untrusted: tuple[str, ...]


def read_tool(*, visitors: bool = False, **options: Unpack[Options]) -> Callable[[Function], Tool]:
    """A tool that changes nothing, and so runs at once."""
    return lambda function: _tool(function, kind=Kind.READ, visitors=visitors, **options)


def write_tool(
    *,
    effect: Effect = Effect.OUTSIDE,
    fetch: Callable[[Context, Any], None] | None = None,
    facts: Callable[[Context, Any], BaseModel] | None = None,
    totals: Callable[[Any, Any, list[Any]], BaseModel] | None = None,
    background: tuple[str, ...] = (),
    public: tuple[str, ...] = (),
    summary: Callable[[Any, Any], StrOrPromise] | None = None,
    vouches: Callable[[Any, Any], Json] | None = None,
    replaces: Callable[[Any, Any], Json] | None = None,
    outcome: Callable[[Json], StrOrPromise] = Tool.outcome,
    guarded: tuple[str, ...] = (),
    template: str = "",
    **options: Unpack[Options],
) -> Callable[[Function], Tool]:
    """A tool that waits for approval. `Tool` says what each option means."""
    if totals and not facts:
        raise TypeError("A tool with totals needs facts too.")

    def decorate(function: Function) -> Tool:
        parse = _arguments_model(function).model_validate
        hooks: Json = {"fact_fields": {}}
        if fetch:
            hooks["fetch"] = lambda context, arguments: fetch(context, parse(arguments))
        if facts:
            hooks["facts"] = lambda context, arguments: _dump(facts(context, parse(arguments)))
            hooks["fact_fields"] |= _fields(facts)
        if facts and totals:
            parse_facts = _returns(facts).model_validate
            hooks["totals"] = lambda arguments, known, pending: _dump(
                totals(parse(arguments), parse_facts(known), [parse(other) for other in pending])
            )
            hooks["fact_fields"] |= _fields(totals)
        for name, hook in {"summary": summary, "vouches": vouches, "replaces": replaces}.items():
            if hook:
                hooks[name] = partial(_describe, hook, parse, facts, public)
        writing = {"effect": effect, "outcome": outcome, "guarded": guarded, "template": template}
        marks = {"background": background, "public": public}
        return _tool(function, kind=Kind.WRITE, **writing, **marks, **hooks, **options)

    return decorate


def _describe(
    hook: Callable[[Any, Any], Any],
    parse: Callable[[Json], Arguments],
    read_facts: Callable[..., BaseModel] | None,
    public: tuple[str, ...],
    arguments: Json,
    known: Json,
    is_public: bool,
) -> Any:
    facts = _returns(read_facts).model_validate(known) if read_facts else None
    if facts and is_public:
        # A hook that reaches for one of these fails, and so cannot give it away.
        for name, field in type(facts).model_fields.items():
            if (field.alias or name) not in public:
                del vars(facts)[name]
        (facts.model_extra or {}).clear()
    return hook(parse(arguments), facts)


def _tool(function: Function, **fields: Any) -> Tool:
    model = _arguments_model(function)

    def validate(arguments: Json) -> Json:
        try:
            return _dump(model.model_validate(arguments))
        except ValidationError as error:
            problems = {".".join(map(str, e["loc"])): e["msg"] for e in error.errors()}
            raise ArgumentsError(problems, error.errors(include_input=False)) from None

    # The model's own name and docstring say nothing that the tool's description does not.
    schema = model.model_json_schema()
    fields.setdefault("title", function.__name__.replace("_", " ").capitalize())
    return Tool(
        name=function.__name__,
        description=" ".join((function.__doc__ or "").split()),
        parameters={key: schema[key] for key in schema if key not in ("title", "description")},
        validate=validate,
        run=lambda context, arguments: function(context, model.model_validate(arguments)),
        **fields,
    )


def _arguments_model(function: Function) -> type[Arguments]:
    names = list(inspect.signature(function).parameters)
    model = get_type_hints(function).get(names[1]) if len(names) == 2 else None
    if not (inspect.isclass(model) and issubclass(model, Arguments)):
        raise TypeError(f"{function.__name__} must take a Context and a subclass of Arguments.")
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{function.__name__} must be a plain function, not a coroutine.")
    return model


@cache
def _returns(function: Callable[..., BaseModel]) -> type[BaseModel]:
    model: type[BaseModel] = get_type_hints(function)["return"]
    return model


def _fields(function: Callable[..., BaseModel]) -> Json:
    schema = _returns(function).model_json_schema()
    # Each field stands alone, so it takes along the definitions that it may refer to.
    shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    return {name: field | shared for name, field in schema["properties"].items()}


def _dump(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True)
