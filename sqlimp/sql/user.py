"""Checks on the SQL that users write themselves."""

from collections.abc import Collection, Sequence
from itertools import groupby

import sqlglot
from sqlglot import Tokenizer, TokenType, exp
from sqlglot.errors import ParseError, SqlglotError, TokenError

from sqlimp.common.errors import SqlimpError, first_line, unknown
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose, join

_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock)
_PICKING = (
    *(exp.Select, exp.From, exp.Table, exp.TableAlias),
    *(exp.Column, exp.Star, exp.Alias, exp.Identifier),
)
_OWN_STEPS = (
    *("keyed", "stacked", "weighed", "counts", "sized", "ranked", "binned", "merged"),
    *("cells", "margins", "sums", "gains", "measures"),
)


class NameTokenizer(Tokenizer):
    """Takes any dialect's quotes and reserves no word. A parser would refuse `my-shop.order`."""

    IDENTIFIERS, QUOTES, COMMENTS, KEYWORDS = ['"', "`"], [], [], {}
    NUMBERS_CAN_HAVE_DECIMALS = False


def condition(
    text: str, dialect: Dialect, columns: list[str], option: str = "--where"
) -> tuple[Sql, set[str]]:
    """The condition, and the names that it uses, case-folded."""
    parsed, enclosed = read_only(text, dialect, option)
    if not isinstance(parsed, exp.Condition | exp.Subquery):
        raise SqlimpError(f'{option} takes one SQL condition, such as "age >= 18".')
    known = {name.casefold() for name in columns}
    used = [column.name for column in parsed.find_all(exp.Column) if not column.table]
    # Subqueries and lambdas bring names of their own.
    for name in [] if parsed.find(exp.Query, exp.Lambda) else used:
        if name.casefold() not in known:
            raise SqlimpError(f"In {option}: {unknown('column', name, columns)}")
    return enclosed, {name.casefold() for name in used}


def with_dotted_names(text: str, dialect: Dialect, columns: Collection[str]) -> str:
    """A `--where` in which device.os, without quotes, is the column of that name."""
    by_folded, found = {name.casefold(): name for name in columns if "." in name}, []
    for node in read_only(text, dialect, "--where")[0].find_all(exp.Column) if by_folded else ():
        whole = ".".join(part.name for part in node.parts)
        name = whole if whole in columns else by_folded.get(whole.casefold())
        if name and node.table and not node.find_ancestor(exp.Select, exp.Lambda):
            found.append((node.parts[0].meta["start"], node.this.meta["end"] + 1, name))
    for start, end, name in sorted(found, reverse=True):
        text = text[:start] + dialect.identifier(name) + text[end:]
    return text


def with_nan_as_missing(condition: Sql, dialect: Dialect, reals: Collection[str]) -> Sql:
    """A checked condition in which these case-folded columns are NULL where they hold NaN."""
    text: str = condition
    own = [
        column
        for column in read_only(text, dialect, "--where")[0].find_all(exp.Column)
        if column.name.casefold() in reals and column.table.casefold() in ("", "source")
        if not column.find_ancestor(exp.Select, exp.Lambda)  # which bring names of their own
    ]
    for column in sorted(own, key=lambda each: -each.this.meta["start"]):
        start, end = column.parts[0].meta["start"], column.this.meta["end"] + 1
        text = text[:start] + compose(dialect.not_nan, x=Sql(text[start:end])) + text[end:]
    return Sql(text)


def relations(table: str | None, query: str | None, dialect: Dialect) -> list[Sql]:
    """What `--query` or `--table` can stand for in a FROM, the likeliest first."""
    if query:
        parsed, enclosed = read_only(query, dialect, "--query")
        if not isinstance(parsed, exp.Query):
            raise SqlimpError("--query takes one SELECT. For a table's name, use --table.")
        return [compose("{query} AS source", query=enclosed)]
    name = str(table).strip()
    spellings = [[name]]
    if parts := _path(name.replace("`", "") if dialect.quotes_whole_paths else name):
        spellings[:0] = [[name_in(part, dialect, fold) for part in parts] for fold in (True, False)]
    if dialect.own_schema and name.lower() in _OWN_STEPS:
        spellings.insert(0, [dialect.own_schema, name])
    names = (join(map(dialect.identifier, parts), ".") for parts in spellings)
    return [*dict.fromkeys(Sql(name + dialect.table_alias) for name in names)]


def query_on(query: str, dialect: Dialect, names: Sequence[str], rows: Sql) -> Sql:
    """`--query` for a FROM, with `rows` in place of the tables that have one of these `names`."""
    relations(None, query, dialect)
    text: str = read_only(query, dialect, "--query")[1]
    tree = read_only(text, dialect, "--query")[0]
    steps, folded = [*tree.find_all(exp.CTE)], {name.casefold() for name in names}
    tables = [
        table
        for table in tree.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier) and not table.db
        if not any(
            step.alias.casefold() == table.name.casefold()
            and (table.find_ancestor(exp.CTE) is not step or table.name.casefold() not in folded)
            for step in steps
        )
    ]
    own = [table for table in tables if table.name.casefold() in folded]
    if not own:
        other = f", not {tables[0].name}" if tables else ""
        raise SqlimpError(f"In --query, call the rows {' or '.join(names)}{other}.")
    for table in sorted(own, key=lambda each: -each.this.meta["start"]):
        start, end = table.this.meta["start"], table.this.meta["end"] + 1
        alias = "" if table.alias else f" AS {text[start:end]}"
        text = f"{text[:start]}(SELECT * FROM {rows}){alias}{text[end:]}"
    return Sql(f"{text} AS source")


def columns_named(query: str, dialect: Dialect) -> set[str]:
    """Case-folded."""
    return {c.name.casefold() for c in read_only(query, dialect, "--query")[0].find_all(exp.Column)}


def uses_only(condition: str, dialect: Dialect, columns: Collection[str]) -> bool:
    """Whether a `--where` names nothing but these columns, and no field of one."""
    known = {name.casefold() for name in columns}
    used = read_only(condition, dialect, "--where")[0].find_all(exp.Column)
    return all(not each.table and each.name.casefold() in known for each in used)


def columns_changed(query: str, dialect: Dialect) -> set[str]:
    """Those that a query computes from a column of the same name, case-folded."""
    return {
        alias.alias.casefold()
        for alias in read_only(query, dialect, "--query")[0].find_all(exp.Alias)
        for column in alias.find_all(exp.Column)
        if column is not alias.this and column.name.casefold() == alias.alias.casefold()
    }


def limits_without_order(query: str, dialect: Dialect) -> bool:
    """Whether the engine is free to choose which rows a checked query returns."""
    selects = read_only(query, dialect, "--query")[0].find_all(exp.Query)
    limited = (each for each in selects if each.args.get("limit") or each.args.get("offset"))
    return any(not (each.args.get("order") or each.find_ancestor(exp.Exists)) for each in limited)


def translated(query: str, source: Dialect, into: Dialect) -> str:
    """`--query` in another dialect. It may only pick columns, since all else can change meaning."""
    if source.name == into.name:
        return query
    tree = read_only(query, source, "--query")[0]
    for node in tree.walk():
        if not isinstance(node, _PICKING):
            raise SqlimpError(
                f"--query is for {source.name}, and {node.sql(source.grammar):.60} is not known to"
                f" give the same rows in {into.name}. Use --derive and --where, or give --schema"
                f" and a --query written for {into.name}."
            )
    return tree.sql(into.grammar)


def name_in(written: str, dialect: Dialect, fold: bool = True) -> str:
    """The name that the engine stores for one written in SQL, with or without quotes."""
    if written[0] in '"`' and written[0] == written[-1]:
        return written[1:-1].replace(written[0] * 2, written[0])
    return dialect.fold(written) if fold else written


def _path(name: str) -> list[str]:
    """The parts between the dots, as written. A name that is no path has none."""
    try:
        runs = groupby(NameTokenizer().tokenize(name), lambda t: t.token_type is TokenType.DOT)
    except TokenError:
        return []
    groups = ([*tokens] for is_dot, tokens in runs if not is_dot)
    parts = [name[tokens[0].start : tokens[-1].end + 1] for tokens in groups]
    return parts if ".".join(parts) == name else []


def read_only(
    text: str, dialect: Dialect, option: str, if_random: str = "picks other rows"
) -> tuple[exp.Expr, Sql]:
    """The one statement in `text`, and the text itself in brackets, as the user wrote it."""
    try:
        tokens = sqlglot.tokenize(text, dialect.grammar)
        trees = sqlglot.parse(text, dialect.grammar)
    except SqlglotError as error:
        details = error.errors if isinstance(error, ParseError) else []
        cause = f"check it near '{details[0]['highlight']}'" if details else first_line(error)
        raise SqlimpError(f"{option} is not valid SQL: {cause}.") from None
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1 or statements[0].find(*_WRITES):
        raise SqlimpError(f"{option} takes one piece of SQL that only reads.")
    sample = statements[0].find(exp.TableSample)
    if statements[0].find(exp.Rand, exp.Uuid) or (sample and not sample.args.get("seed")):
        subject = f"A random {option}" if option.startswith("--") else f"{option} is random, and"
        raise SqlimpError(f"{subject} {if_random} at each scan. Test a hash instead.")
    # Cutting at the last token drops a closing semicolon or comment.
    kept = [token for token in tokens if token.token_type is not TokenType.SEMICOLON]
    return statements[0], Sql(f"({text[kept[0].start : kept[-1].end + 1]})")
