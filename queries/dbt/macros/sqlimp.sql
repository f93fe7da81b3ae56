{#
  sqlimp for dbt. Install it as a package and write sqlimp. before each name, or copy this file
  into your project's macros folder; it needs nothing else.

  sqlimp_rank(model, label, ...) is a SELECT with a row per column of the model, best first.
    group_by     a column, or a list of them: each group is ranked by itself
    columns      only these columns; exclude: not these
    categorical  numbers to read as categories
    bins         how many quantile bins numbers and dates get

  sqlimp_gain is a generic test of a column against a label. It fails when the column's measure
  (gain, by default) is under at_least or over at_most, in any group, or when there are no labelled
  rows. It also takes group_by and bins, and categorical as true or false.

  sqlimp_drift is a generic test of a column against the same column of the relation `to`. It fails
  when the population stability index is over at_most (0.25), or when either relation has no rows.
  It also takes bins and categorical.

  Both tests allow for chance, since even a random column shows some gain. Against a floor, the gain
  that shuffled labels would give is first taken off. Against a ceiling, the gain counts as its share
  of what that leaves, and as 0 unless chance would reach it less than once in 1,000 times. The other
  measures move in step with the gain. Under --empty, both tests pass.
#}

{% macro sqlimp_rank(model, label, group_by=[], columns=none, exclude=[], categorical=[], bins=10,
                     with_chance=false) %}
{%- if execute -%}
{#- In a package, a macro is reached only through the package's name. -#}
{%- set own = sqlimp if sqlimp is defined else context -%}
{%- set sql = own.sqlimp_dialects().get(adapter.type()) -%}
{%- if not sql -%}
  {{ exceptions.raise_compiler_error("sqlimp_rank does not know " ~ adapter.type() ~ ".") }}
{%- endif -%}
{%- set unbuilt = own.sqlimp_unbuilt() -%}
{%- if unbuilt -%}
  {{ return("SELECT sqlimp_needs_the_columns_of_a_model_that_is_not_built FROM " ~ unbuilt[0]) }}
{%- endif -%}
{%- set described = own.sqlimp_described(model) -%}
{%- set label = own.sqlimp_named(described, label)[0] -%}
{%- set groups = own.sqlimp_named(described, group_by) -%}
{%- set left_out = own.sqlimp_named(described, exclude) + groups + [label] -%}
{%- set categories = own.sqlimp_named(described, categorical) -%}
{%- set features = [] -%}
{%- for column in (described if columns is none else own.sqlimp_named(described, columns)) -%}
  {#- An enum's type spells out its values, which could pass for the name of another type. -#}
  {%- set type = modules.re.sub("'[^']*'", "", column.data_type | lower) -%}
  {%- set nested = modules.re.search("[]<]|array|struct|map|row|json|variant|object|super"
        ~ "|binary|byte[as]|blob|geo|range", type) -%}
  {%- if column.name not in left_out | map(attribute="name") | list and not nested -%}
    {%- set kind = "boolean" if type.startswith("bool")
          else "text" if column.name in categories | map(attribute="name") | list
          else "time" if modules.re.match("date|timestamp", type)
          else "clock" if sql.clock and type.startswith("time")
          else "duration" if sql.duration and type.startswith("interval")
          else "number" if modules.re.match("(?!interval)u?(tiny|small|big|huge)?"
                 ~ "(int|num|dec|float|double|real|long|fixed)", type)
          else "text" -%}
    {%- do features.append({"name": column.name, "kind": kind}) -%}
  {%- endif -%}
{%- endfor -%}
{%- if not features -%}
  {{ exceptions.raise_compiler_error("sqlimp_rank: no column is left to score.") }}
{%- endif -%}
{%- set parts %}{% for group in groups %}g{{ loop.index0 }}, {% endfor %}{% endset -%}
{%- set by = parts ~ "feature" %}
WITH keyed AS (  -- The only scan.
  SELECT
    {%- for group in groups %}
    {{ own.sqlimp_quote(group.name) }} AS g{{ loop.index0 }},
    {%- endfor %}
    {%- for feature in features %}
    {{ sql[feature.kind].format(x=own.sqlimp_quote(feature.name)) }} AS k{{ loop.index0 }},
    {%- endfor %}
    {{ (sql.boolean if (label.data_type | lower).startswith("bool") else sql.text)
         .format(x=own.sqlimp_quote(label.name)) }} AS label
  FROM (SELECT * FROM {{ model }}) AS sqlimp_source
  WHERE {{ own.sqlimp_quote(label.name) }} IS NOT NULL
), stacked AS (  -- A row per source row and column.
  SELECT
    {{ by }},
    {%- for key, is_text in [("text_key", true), ("real_key", false)] %}
    CASE feature
      WHEN -1 THEN {{ (sql.text if is_text else sql.double).format(x="NULL") }}
      {%- for feature in features %}{% if (feature.kind in ("text", "boolean")) == is_text %}
      WHEN {{ loop.index0 }} THEN k{{ loop.index0 }}
      {%- endif %}{% endfor %}
    END AS {{ key }},
    {%- endfor %}
    label
  FROM keyed CROSS JOIN (
    SELECT 0 AS feature{% for k in range(1, features | length) %} UNION ALL SELECT {{ k }}{% endfor %}
  ) AS features
), counts AS (  -- Rows by value and class. NULL is one more value.
  SELECT {{ by }}, label, text_key, real_key, {{ sql.double.format(x="COUNT(*)") }} AS n
  FROM stacked
  GROUP BY {{ by }}, label, text_key, real_key
), ranked AS (  -- The rows up to each number.
  SELECT {{ by }}, label, real_key, text_key, n,
    SUM(n) OVER (PARTITION BY {{ by }}, CASE WHEN real_key IS NOT NULL THEN 1 END
      ORDER BY real_key, text_key, label ROWS UNBOUNDED PRECEDING) AS up_to,
    SUM(n) OVER (PARTITION BY {{ by }}, CASE WHEN real_key IS NOT NULL THEN 1 END) AS known_n
  FROM counts
), binned AS (  -- A number goes, with all its rows, to the quantile of its middle row.
  SELECT {{ by }}, label, n,
    CAST(CASE WHEN real_key IS NOT NULL THEN FLOOR((MIN(up_to - n) OVER (PARTITION BY {{ by }}, {{ sql.partition.format(x='real_key') }}, text_key)
      + MAX(up_to) OVER (PARTITION BY {{ by }}, {{ sql.partition.format(x='real_key') }}, text_key)) / 2 * {{ bins }} / known_n) END AS INTEGER) AS bin,
    text_key
  FROM ranked
), merged AS (  -- Rows by bin and class.
  SELECT {{ by }}, label, bin, text_key, SUM(n) AS n
  FROM binned
  GROUP BY {{ by }}, label, bin, text_key
), cells AS (  -- Beside each count: the rows of its value, of its class, and of the table.
  SELECT {{ by }}, n,
    SUM(n) OVER (PARTITION BY {{ by }}, bin, text_key) AS value_n,
    SUM(n) OVER (PARTITION BY {{ by }}, label) AS class_n,
    SUM(n) OVER (PARTITION BY {{ by }}) AS total_n
  FROM merged
), sums AS (
  SELECT {{ by }},
    MAX(total_n) AS row_count,
    FLOOR(SUM(n / value_n) + 0.5) AS distinct_values,
    FLOOR(SUM(n / class_n) + 0.5) AS classes,
    SUM(n * LN(total_n / class_n) / LN(2)) / MAX(total_n) AS target_entropy,
    SUM(n * (1 - class_n / total_n)) / MAX(total_n) AS target_gini,
    SUM(n * LN(n * total_n / (value_n * class_n)) / LN(2)) / MAX(total_n) AS raw_gain,
    SUM(n * (n / value_n - class_n / total_n)) / MAX(total_n) AS raw_gini_gain,
    SUM(CASE WHEN n < value_n THEN 0.5 ELSE 1 END
      * (n / class_n - CASE WHEN n < value_n THEN value_n - n ELSE 0.5 END / NULLIF(total_n - class_n, 0))
      * LN(n / class_n / (CASE WHEN n < value_n THEN value_n - n ELSE 0.5 END / NULLIF(total_n - class_n, 0)))) AS raw_value,
    SUM(n * LN(value_n / n) / LN(2)) / MAX(total_n) AS conditional_entropy,
    SUM(n * LN(total_n / value_n) / LN(2)) / MAX(total_n) AS split_info,
    SUM(n * (1 - n / value_n)) / MAX(total_n) AS gini_impurity,
    SUM(n * LN(class_n / n) / LN(2)) / MAX(total_n) AS within_class_entropy,
    SUM(n * (1 - n / class_n)) / MAX(total_n) AS within_class_gini
  FROM cells
  GROUP BY {{ by }}
), gains AS (
  SELECT {{ by }}, row_count, distinct_values, target_entropy, target_gini, conditional_entropy,
    GREATEST(0, LEAST(raw_gain, target_entropy, split_info)) AS gain,
    split_info, gini_impurity,
    GREATEST(0, LEAST(raw_gini_gain, target_gini)) AS gini_gain,
    within_class_entropy, within_class_gini,
    CASE WHEN classes = 2 THEN raw_value END AS information_value
  FROM sums
), measures AS (
  SELECT {{ by }}, conditional_entropy, gain, split_info,
    CASE WHEN split_info > 1e-14 THEN gain / split_info ELSE 0 END AS gain_ratio,
    gini_impurity, gini_gain, within_class_entropy, within_class_gini,
    CASE WHEN target_entropy > 1e-14 THEN gain / target_entropy ELSE 0 END AS theils_u,
    CASE WHEN split_info + target_entropy > 1e-14 THEN 2 * gain / (split_info + target_entropy) ELSE 0 END AS symmetric_uncertainty,
    information_value,
    gini_gain - CASE WHEN row_count - 1 > 0 THEN target_gini * (distinct_values - 1) / (row_count - 1) ELSE 0 END AS adjusted_gini_gain,
    distinct_values
  FROM gains
)
{%- if with_chance %}, {{ own.sqlimp_chance(by, sql) }}{% else %}
SELECT
  {%- for group in groups %}
  g{{ loop.index0 }} AS {{ own.sqlimp_quote(group.name) }},
  {%- endfor %}
  CASE measures.feature
    {%- for feature in features %}
    WHEN {{ loop.index0 }} THEN {{ own.sqlimp_literal(feature.name) }}
    {%- endfor %}
  END AS feature,
  conditional_entropy,
  gain,
  split_info,
  gain_ratio,
  gini_impurity,
  gini_gain,
  within_class_entropy,
  within_class_gini,
  theils_u,
  symmetric_uncertainty,
  information_value,
  adjusted_gini_gain
FROM measures
ORDER BY
  {{ parts }}CASE WHEN distinct_values < 2 THEN 1 ELSE 0 END,
  FLOOR(adjusted_gini_gain * 1e12 + 0.5) DESC,
  measures.feature
{% endif %}{% endif -%}
{% endmacro %}


{# Goes on from `cells` and `measures`. Gives the measures with the share of the gain that counts. #}
{% macro sqlimp_chance(by, sql) -%}
numbered AS (  -- A group's key may be NULL, so the groups are joined by their places.
  SELECT DENSE_RANK() OVER (ORDER BY {{ by }}) AS place, n, value_n, class_n, total_n FROM cells
), value_sizes AS (
  SELECT place, value_n, SUM(n) / value_n AS times FROM numbered GROUP BY place, value_n
), class_sizes AS (
  SELECT place, class_n, total_n, SUM(n) / class_n AS times
  FROM numbered GROUP BY place, class_n, total_n
), outcomes AS (  -- The rows that a value and a class may share, if the labels are shuffled.
  SELECT v.place, value_n, class_n, total_n, v.times * c.times AS times, k,
    value_n * class_n / total_n AS due, GREATEST(0, value_n + class_n - total_n) + k AS n
  FROM value_sizes AS v JOIN class_sizes AS c ON v.place = c.place CROSS JOIN (
    SELECT 0 AS k{% for k in range(1, 32) %} UNION ALL SELECT {{ k }}{% endfor %}
  ) AS steps
), likely AS (  -- The hypergeometric odds of each, from those of the one before.
  SELECT place, value_n, class_n, total_n, times, due, n,
    EXP(GREATEST(-100, SUM(CASE WHEN k = 0 THEN 0 ELSE
      LN((value_n - n + 1) * (class_n - n + 1) / (n * (total_n - value_n - class_n + n))) END)
      OVER (PARTITION BY place, {{ sql.partition.format(x='value_n') }}, {{ sql.partition.format(x='class_n') }}
        ORDER BY k ROWS UNBOUNDED PRECEDING))) AS odds
  FROM outcomes
  WHERE k = 0 OR (due < 8 AND n <= LEAST(value_n, class_n))
), expected AS (  -- Where many rows are due, the chi-squared limit stands for the sum.
  SELECT place, total_n, times * CASE
    WHEN due < 8 THEN SUM(odds * n * LN(GREATEST(n, 1) / due)) / SUM(odds)
    ELSE (total_n - value_n) * (total_n - class_n) / (2 * total_n * (total_n - 1)) END AS nats
  FROM likely
  GROUP BY place, value_n, class_n, total_n, times, due
), chance AS (  -- The mean gain of shuffled labels, and the degrees of freedom that have that mean.
  SELECT place, SUM(nats) / MAX(total_n) / LN(2) AS shuffled, GREATEST(2 * SUM(nats), 1) AS freedom
  FROM expected
  GROUP BY place
), placed AS (
  SELECT DENSE_RANK() OVER (ORDER BY {{ by }}) AS place, measures.* FROM measures
)
SELECT placed.*,
  CASE WHEN gain > shuffled + 1e-12 THEN (gain - shuffled) / gain ELSE 0 END AS floor_share,
  -- Wilson and Hilferty's limit for a chi-squared, at 1 in 1,000.
  CASE WHEN gain > 1e-12 + shuffled * POWER(1 - 2 / (9 * freedom) + 3.09 * SQRT(2 / (9 * freedom)), 3)
    THEN (gain - shuffled) / gain * (gain + conditional_entropy) / (gain + conditional_entropy - shuffled)
    ELSE 0 END AS ceiling_share
FROM placed JOIN chance ON placed.place = chance.place
{%- endmacro %}


{% test sqlimp_gain(model, column_name, label, at_least=none, at_most=none, measure="gain",
                    group_by=[], categorical=false, bins=10) %}
{%- if at_least is none and at_most is none -%}
  {{ exceptions.raise_compiler_error("sqlimp_gain needs at_least or at_most.") }}
{%- endif %}
{%- set own = sqlimp if sqlimp is defined else context %}
{#- An impurity falls as the gain rises, so its floor is the gain's ceiling. -#}
{%- set lost = {"conditional_entropy": "gain", "within_class_entropy": "gain",
                "gini_impurity": "gini_gain"}.get(measure) -%}
{%- if lost -%}
  {%- set lowest = measure ~ " + " ~ lost ~ " * (1 - ceiling_share)" -%}
  {%- set highest = measure ~ " + " ~ lost ~ " * (1 - floor_share)" -%}
{%- elif measure in ("gain", "gain_ratio", "gini_gain", "theils_u", "symmetric_uncertainty",
                     "information_value") -%}
  {%- set lowest, highest = measure ~ " * floor_share", measure ~ " * ceiling_share" -%}
{%- else -%}
  {%- set lowest, highest = measure, measure -%}
{%- endif %}
SELECT * FROM (
  SELECT MIN({{ lowest }}) AS lowest, MAX({{ highest }}) AS highest
  FROM (
    {{ own.sqlimp_rank(model, label, group_by, [column_name], [],
                       [column_name] if categorical else [], bins, true) if execute }}
  ) AS scores
) AS extremes
WHERE {{ "FALSE" if invocation_args_dict.get("empty") else "lowest IS NULL" }}
  {% if at_least is not none %}OR lowest < {{ at_least }}{% endif %}
  {% if at_most is not none %}OR highest > {{ at_most }}{% endif %}
{% endtest %}


{% test sqlimp_drift(model, column_name, to, at_most=0.25, categorical=false, bins=10) %}
{%- set own = sqlimp if sqlimp is defined else context -%}
{#- The index is the information value of the column about which relation a row is from. -#}
{%- set both -%}
  (SELECT {{ column_name }}, 'now' AS sqlimp_side FROM {{ model }}
   UNION ALL SELECT {{ column_name }}, 'before' FROM {{ to }}) AS sqlimp_both
{%- endset -%}
{{ own.test_sqlimp_gain(both, column_name, "sqlimp_side", none, at_most, "information_value", [],
                        categorical, bins) if execute }}
{% endtest %}


{# The catalogue knows no ephemeral model or subquery, and not every materialized view. #}
{% macro sqlimp_described(rows) %}
  {%- set own = sqlimp if sqlimp is defined else context -%}
  {%- set listed = [] if rows is string or rows.is_cte else adapter.get_columns_in_relation(rows) -%}
  {%- if listed -%}{{ return(listed) }}{%- endif -%}
  {%- set steps = [] -%}
  {#- dbt compiles an ephemeral model only later, and lets ref() reach only a node's own parents. -#}
  {%- set any_ref = "{% set ref = (sqlimp if sqlimp is defined else context).sqlimp_ref %}" -%}
  {%- for node in own.sqlimp_parents(model) if node.config.materialized == "ephemeral" -%}
    {%- do steps.append(own.sqlimp_relation(node) ~ " AS (" ~ render(any_ref ~ node.raw_code) ~ "\n)") -%}
  {%- endfor -%}
  {%- set head = "WITH " ~ steps | join(", ") if steps else "" -%}
  {{ return(get_column_schema_from_query(head ~ " SELECT * FROM " ~ rows)) }}
{% endmacro %}


{# The models that a node reads, itself or through ephemeral ones. Each follows those that it reads. #}
{% macro sqlimp_parents(node) %}
  {%- set own = sqlimp if sqlimp is defined else context -%}
  {%- set found = [] -%}
  {%- for name in node.get("depends_on", {}).get("nodes", []) if name in graph.nodes -%}
    {%- if graph.nodes[name].config.materialized == "ephemeral" -%}
      {%- do found.extend(own.sqlimp_parents(graph.nodes[name])) -%}
    {%- endif -%}
    {%- do found.append(graph.nodes[name]) -%}
  {%- endfor -%}
  {{ return(found | unique(true, "unique_id") | list) }}
{% endmacro %}


{% macro sqlimp_ref(first, second=none, version=none, v=none) %}
  {%- set own = sqlimp if sqlimp is defined else context -%}
  {%- for node in own.sqlimp_parents(model) if node.name == (second or first) -%}
    {%- set wanted = version or v or node.get("latest_version") -%}
    {%- if (not second or node.package_name == first) and node.get("version") ~ "" == wanted ~ "" -%}
      {{ return(own.sqlimp_relation(node)) }}
    {%- endif -%}
  {%- endfor -%}
  {{ return(ref(first, second) if second else ref(first)) }}
{% endmacro %}


{# What ref() gives for a node, or none if it is not built, here or where --defer points. #}
{% macro sqlimp_relation(node) %}
  {%- if node.config.materialized == "ephemeral" -%}
    {{ return(api.Relation.add_ephemeral_prefix(node.alias)) }}
  {%- endif -%}
  {%- set here = adapter.get_relation(node.database, node.schema, node.alias) -%}
  {%- set other = node.get("defer_relation") -%}
  {{ return(here or (other and adapter.get_relation(other.database, other.schema, other.alias))) }}
{% endmacro %}


{# dbt compile and dbt docs may come before the first build. Then no SQL has to run. #}
{% macro sqlimp_unbuilt() %}
  {%- set own = sqlimp if sqlimp is defined else context -%}
  {%- set names = [] -%}
  {%- if flags.WHICH in ("compile", "generate") -%}
    {%- for node in own.sqlimp_parents(model) if node.resource_type in ("model", "seed", "snapshot")
          and not own.sqlimp_relation(node) -%}
      {%- do names.append(node.relation_name) -%}
    {%- endfor -%}
  {%- endif -%}
  {{ return(names) }}
{% endmacro %}


{% macro sqlimp_named(described, names) %}
  {%- set found = [] -%}
  {%- for name in ([names] if names is string else names or []) -%}
    {%- set plain = name.strip('"`') -%}
    {%- set alike = described | selectattr("name", "equalto", plain) | list -%}
    {%- for column in described if column.name | lower == plain | lower -%}
      {%- do alike.append(column) -%}
    {%- endfor -%}
    {%- if not alike -%}
      {{ exceptions.raise_compiler_error("sqlimp: the model has no column '" ~ name ~ "'.") }}
    {%- endif -%}
    {%- do found.append(alike[0]) -%}
  {%- endfor -%}
  {{ return(found) }}
{% endmacro %}


{% macro sqlimp_quote(name) -%}
  {%- set mark = "`" if adapter.type() in ("bigquery", "databricks", "spark") else '"' -%}
  {%- set escape = "\\" if adapter.type() == "bigquery" else mark -%}
  {{ return(mark ~ name.replace(mark, escape ~ mark) ~ mark) }}
{%- endmacro %}


{% macro sqlimp_literal(text) -%}
  {%- if adapter.type() in ("duckdb", "postgres", "trino") -%}
    {{ return("'" ~ text.replace("'", "''") ~ "'") }}
  {%- endif -%}
  {{ return("'" ~ text.replace("\\", "\\\\").replace("'", "\\'") ~ "'") }}
{%- endmacro %}


{% macro sqlimp_dialects() %}
{{ return({
  "duckdb": {
    "text": "(CAST({x} AS VARCHAR) COLLATE \"binary\")",
    "boolean": "(CAST({x} AS VARCHAR) COLLATE \"binary\")",
    "double": "CAST({x} AS DOUBLE)",
    "number": "CASE WHEN NOT isnan(TRY(CAST({x} AS DOUBLE))) THEN CAST({x} AS DOUBLE) END",
    "time": "CAST(CASE WHEN isfinite(CAST({x} AS TIMESTAMP)) THEN epoch_us(CAST({x} AS TIMESTAMP)) WHEN CAST({x} AS TIMESTAMP) > '1970-01-01' THEN 9223372036854775807 WHEN CAST({x} AS TIMESTAMP) IS NOT NULL THEN -9223372036854775807 END AS DOUBLE)",
    "clock": "CAST(epoch_us({x}) AS DOUBLE)",
    "duration": "CAST(epoch({x}) AS DOUBLE)",
    "partition": "{x}"
  },
  "postgres": {
    "text": "(CAST({x} AS TEXT) COLLATE \"C\")",
    "boolean": "CAST({x} AS TEXT)",
    "double": "CAST({x} AS DOUBLE PRECISION)",
    "number": "NULLIF(CAST({x} AS DOUBLE PRECISION), 'NaN')",
    "time": "CAST(CASE WHEN isfinite(CAST({x} AS TIMESTAMP)) THEN CASE WHEN CAST({x} AS TIMESTAMP) BETWEEN '1900-01-01' AND '2100-01-01' THEN CAST(date_part('epoch', CAST({x} AS TIMESTAMP)) * 1000000 AS BIGINT) ELSE CAST(EXTRACT(EPOCH FROM CAST({x} AS TIMESTAMP)) * 1000000 AS BIGINT) END WHEN CAST({x} AS TIMESTAMP) > '1970-01-01' THEN 9223372036854775807 WHEN CAST({x} AS TIMESTAMP) IS NOT NULL THEN -9223372036854775807 END AS DOUBLE PRECISION)",
    "clock": "CAST(CAST(date_part('epoch', {x}) * 1000000 AS BIGINT) AS DOUBLE PRECISION)",
    "duration": "CAST(date_part('epoch', {x}) AS DOUBLE PRECISION)",
    "partition": "{x}"
  },
  "redshift": {
    "text": "COLLATE(CAST({x} AS VARCHAR(65535)), 'case_sensitive')",
    "boolean": "COLLATE(CAST(CASE WHEN {x} THEN 'true' WHEN NOT {x} THEN 'false' END AS VARCHAR(65535)), 'case_sensitive')",
    "double": "CAST({x} AS DOUBLE PRECISION)",
    "number": "NULLIF(CAST({x} AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))",
    "time": "CAST(DATEDIFF(microsecond, TIMESTAMP '1970-01-01 00:00:00', CAST({x} AS TIMESTAMP)) AS DOUBLE PRECISION)",
    "clock": "CAST(DATEDIFF(microsecond, TIME '00:00:00', {x}) AS DOUBLE PRECISION)",
    "duration": "",
    "partition": "{x}"
  },
  "snowflake": {
    "text": "COLLATE(CAST({x} AS VARCHAR), '')",
    "boolean": "CASE WHEN {x} THEN 'true' WHEN NOT {x} THEN 'false' END",
    "double": "CAST({x} AS DOUBLE)",
    "number": "NULLIF(CAST({x} AS DOUBLE), CAST('NaN' AS DOUBLE))",
    "time": "CAST(DATE_PART(epoch_microsecond, CAST({x} AS TIMESTAMP)) AS DOUBLE)",
    "clock": "CAST(DATEDIFF(microsecond, TIME '00:00:00', {x}) AS DOUBLE)",
    "duration": "",
    "partition": "{x}"
  },
  "bigquery": {
    "text": "CAST({x} AS STRING)",
    "boolean": "CASE WHEN {x} THEN 'true' WHEN NOT {x} THEN 'false' END",
    "double": "CAST({x} AS FLOAT64)",
    "number": "CASE WHEN NOT IS_NAN(CAST({x} AS FLOAT64)) THEN CAST({x} AS FLOAT64) END",
    "time": "CAST(UNIX_MICROS(CAST({x} AS TIMESTAMP)) AS FLOAT64)",
    "clock": "CAST(TIME_DIFF({x}, TIME '00:00:00', MICROSECOND) AS FLOAT64)",
    "duration": "",
    "partition": "FORMAT('%.17g', {x} + 0.0)"
  },
  "databricks": {
    "text": "CAST(CAST(CAST({x} AS STRING) AS BINARY) AS STRING)",
    "boolean": "CASE WHEN {x} THEN 'true' WHEN NOT {x} THEN 'false' END",
    "double": "CAST({x} AS DOUBLE)",
    "number": "CASE WHEN NOT isnan(CAST({x} AS DOUBLE)) THEN CAST({x} AS DOUBLE) END",
    "time": "CAST(unix_micros(CAST({x} AS TIMESTAMP)) AS DOUBLE)",
    "clock": "",
    "duration": "",
    "partition": "{x}"
  },
  "spark": {
    "text": "CAST({x} AS STRING)",
    "boolean": "CASE WHEN {x} THEN 'true' WHEN NOT {x} THEN 'false' END",
    "double": "CAST({x} AS DOUBLE)",
    "number": "CASE WHEN NOT isnan(CAST({x} AS DOUBLE)) THEN CAST({x} AS DOUBLE) END",
    "time": "CAST(unix_micros(CAST({x} AS TIMESTAMP)) AS DOUBLE)",
    "clock": "",
    "duration": "",
    "partition": "{x}"
  },
  "trino": {
    "text": "CAST({x} AS VARCHAR)",
    "boolean": "CASE WHEN {x} THEN 'true' WHEN NOT {x} THEN 'false' END",
    "double": "CAST({x} AS DOUBLE)",
    "number": "CASE WHEN NOT is_nan(CAST({x} AS DOUBLE)) THEN CAST({x} AS DOUBLE) END",
    "time": "CAST((date_diff('second', TIMESTAMP '1970-01-01 00:00:00', date_trunc('second', CAST({x} AS TIMESTAMP))) * 1000000 + CAST(substr(CAST(CAST(CAST({x} AS TIMESTAMP) AS TIMESTAMP(12)) AS VARCHAR), -12, 6) AS BIGINT)) AS DOUBLE)",
    "clock": "CAST((date_diff('second', TIME '00:00:00', date_trunc('second', CASE WHEN typeof({x}) LIKE '%zone' THEN CAST({x} AT TIME ZONE 'UTC' AS TIME(12)) ELSE CAST({x} AS TIME(12)) END)) * 1000000 + CAST(substr(CAST(CAST(CASE WHEN typeof({x}) LIKE '%zone' THEN CAST({x} AT TIME ZONE 'UTC' AS TIME(12)) ELSE CAST({x} AS TIME(12)) END AS TIME(12)) AS VARCHAR), -12, 6) AS BIGINT)) AS DOUBLE)",
    "duration": "",
    "partition": "{x}"
  }
}) }}
{% endmacro %}
