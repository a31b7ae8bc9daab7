"""Statements that are built once. Building one costs the ORM several times what running it does.

They are for the path of a message, a vote, a write and a look at them.
Anywhere else, use the ORM as it comes.
"""

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import (
    BigIntegerField,
    BooleanField,
    CharField,
    Expression,
    Field,
    Model,
    QuerySet,
    TextField,
    Value,
)
from django.db.models.signals import post_save
from django.db.models.sql import Query, UpdateQuery

PLAIN = {BooleanField, CharField, TextField}
# Set while one of these runs, for a database that can keep its plan.
RUNS_OFTEN = ContextVar("runs_often", default=False)

Row = TypeVar("Row")
Stored = TypeVar("Stored", bound=Model)


class Sql(NamedTuple):
    text: str
    params: Sequence[Any]


class Slot(Expression):
    """Stands for a value until the statement is run."""

    def __init__(self, place: int, output_field: Any = None) -> None:
        super().__init__(output_field or Field())
        self.place, self.adapter = place, output_field

    def as_sql(self, compiler: Any, connection: BaseDatabaseWrapper) -> tuple[str, Any]:
        return "%s", [self]

    def fill(self, values: Sequence[Any], database: BaseDatabaseWrapper) -> Any:
        value = values[self.place]
        return _adapted(self.adapter or _adapter(type(value), value), value, database)


class prepared(Generic[Row]):  # noqa: N801
    """Decorates a function that gives a queryset, and runs that queryset when called.

    The function is run once, with a `Slot` for each positional argument, so it must not look at
    them. Keyword arguments are passed as they are, and each choice of them is built apart.
    """

    def __init__(self, build: "Callable[..., QuerySet[Any, Row]]") -> None:
        self.build = build
        self._select, self._update = lru_cache(self._build_select), lru_cache(self._build_update)

    def __call__(self, *values: Any, **fixed: Hashable) -> list[Row]:
        rows, compiler, sql = self._select(len(values), **fixed)
        database = connections[DEFAULT_DB_ALIAS]
        _, found = _run(_filled(sql, values, database), database)
        # Copies, since threads share the originals.
        rows, query, compiler = _copied(rows), _copied(rows.query), _copied(compiler)
        compiler.connection, compiler.execute_sql = database, lambda *_, **__: [found]
        rows._query, query.get_compiler = query, lambda *_, **__: compiler
        return list(rows._iterable_class(rows))

    def first(self, *values: Any, **fixed: Hashable) -> Row | None:
        return next(iter(self(*values, **fixed)), None)

    def sql(self, *values: Any) -> Sql:
        return _filled(self._select(len(values))[2], values, connections[DEFAULT_DB_ALIAS])

    def update(self, *values: Any, **changes: Any) -> int:
        """As `QuerySet.update`. An expression in `changes` is built once, so it must not vary."""
        shape = [(k, v if isinstance(v, Expression) else None) for k, v in changes.items()]
        database = connections[DEFAULT_DB_ALIAS]
        sql = self._update(len(values), tuple(shape))
        return _run(_filled(sql, [*values, *changes.values()], database), database)[0]

    def _build_select(self, count: int, **fixed: Hashable) -> tuple[Any, Any, Sql]:
        rows = self.build(*map(Slot, range(count)), **fixed)
        compiler: Any = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        sql = _with_constants(*compiler.as_sql())
        columns = [column for column, *_ in compiler.select[: compiler.col_count]]
        converters = compiler.get_converters(columns)
        compiler.get_converters = lambda columns: converters
        compiler.has_composite_fields = lambda columns: False
        return rows, compiler, sql

    def _build_update(self, count: int, shape: tuple[tuple[str, Any], ...]) -> Sql:
        rows = self.build(*map(Slot, range(count)))
        query: Any = rows.query.chain(UpdateQuery)
        field = rows.model._meta.get_field
        query.add_update_values(
            {k: v or Slot(place, field(k)) for place, (k, v) in enumerate(shape, start=count)}
        )
        return _with_constants(*query.get_compiler(DEFAULT_DB_ALIAS).as_sql())


def insert(row: Stored) -> Stored:
    """As `save` does for a new row."""
    insert_all([row])
    return row


def insert_all(rows: Sequence[Model], *, asking: Sql | None = None) -> bool:
    """Insert rows of one model. Says whether `asking` finds any, which saves a round trip."""
    meta, database = rows[0]._meta, connections[DEFAULT_DB_ALIAS]
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    tuples, params = [], []
    for row in rows:
        cells = [_cell(field, getattr(row, field.attname), database) for field in fields]
        tuples.append(f"({', '.join(text for text, _ in cells)})")
        params += [param for _, own in cells for param in own]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    text = (
        f'INSERT INTO "{meta.db_table}" ({columns}) VALUES {", ".join(tuples)}'  # noqa: S608
        f' RETURNING "{meta.pk.column}", {f"EXISTS({asking.text})" if asking else "FALSE"}'
    )
    _, returned = _run(Sql(text, [*params, *(asking.params if asking else ())]), database)
    # Numbers are given in the order of the rows, though they may come back in any.
    for row, (pk, _) in zip(rows, sorted(returned), strict=True):
        row.pk = pk if meta.auto_field else row.pk
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        post_save.send(type(row), instance=row, created=True, raw=False, using=DEFAULT_DB_ALIAS)
    return bool(returned[0][1])


def save(row: Model) -> None:
    """As `save` does for a row that was read whole, under its lock."""
    fields = (field for field in row._meta.concrete_fields if not field.primary_key)
    by_pk(type(row)).update(row.pk, **{f.attname: getattr(row, f.attname) for f in fields})


def delete(row: Model) -> None:
    """For a row with a number for its key, to which nothing refers."""
    text = f'DELETE FROM "{row._meta.db_table}" WHERE id = %s'  # noqa: S608
    _run(Sql(text, [row.pk]), connections[DEFAULT_DB_ALIAS])


@cache
def by_pk(model: type[Stored]) -> prepared[Stored]:
    return prepared(lambda pk: model._base_manager.filter(pk=pk))


def _with_constants(text: str, params: Sequence[Any]) -> Sql:
    """Only slots stay parameters: a plan that is kept must see that a partial index applies."""
    quoted = connections[DEFAULT_DB_ALIAS].schema_editor().quote_value
    cells = ["%s" if type(p) is Slot else quoted(p).replace("%", "%%") for p in params]
    return Sql(text.replace("%%", "%%%%") % tuple(cells), [p for p in params if type(p) is Slot])


def _run(sql: Sql, database: BaseDatabaseWrapper) -> tuple[int, list[Any]]:
    """Gives the number of rows that it touched, and those that it returns."""
    token = RUNS_OFTEN.set(True)
    try:
        cursor = database.cursor()
    finally:
        RUNS_OFTEN.reset(token)
    with cursor:
        cursor.execute(*sql)
        rows = [] if sql.text.startswith(("UPDATE", "DELETE")) else cursor.fetchall()
        return cursor.rowcount, rows


def _filled(sql: Sql, values: Sequence[Any], database: BaseDatabaseWrapper) -> Sql:
    return Sql(sql.text, [p.fill(values, database) if type(p) is Slot else p for p in sql.params])


def _cell(
    field: "Field[Any, Any]", value: Any, database: BaseDatabaseWrapper
) -> tuple[str, Sequence[Any]]:
    if isinstance(value, Expression):
        return _compiled(value)
    return "%s", [_adapted(field, value, database)]


def _adapted(field: "Field[Any, Any]", value: Any, database: BaseDatabaseWrapper) -> Any:
    is_ready = value is None or (type(value) in (str, bool) and type(field) in PLAIN)
    return value if is_ready else field.get_db_prep_save(value, database)


@cache
def _compiled(expression: Expression) -> Sql:
    query = Query(None)
    return Sql(*query.get_compiler(DEFAULT_DB_ALIAS).compile(expression.resolve_expression(query)))


_adapters: dict[type, "Field[Any, Any]"] = {int: BigIntegerField()}


def _adapter(kind: type, sample: Any) -> "Field[Any, Any]":
    if kind not in _adapters:
        _adapters[kind] = Field() if sample is None else Value(sample).output_field
    return _adapters[kind]


def _copied(thing: Any) -> Any:
    """`copy` would pickle a queryset, which runs it."""
    twin = object.__new__(type(thing))
    vars(twin).update(vars(thing))
    return twin
