-- Every measure for each column, best first. Numbers get 10 quantile bins.
-- Put your own names in place of my_table, my_column, my_number and my_label. For more columns,
-- run: sqlimp sql --table NAME --schema "age INT, plan TEXT, ..." -t LABEL --dialect duckdb
WITH keyed AS (  -- The only scan: each column as a value or bin, beside the label.
  SELECT
    my_column AS my_column_group,
    CASE WHEN NOT isnan(TRY(CAST(my_number AS DOUBLE))) THEN CAST(my_number AS DOUBLE) END AS my_number_group,
    my_label AS label
  FROM my_table
  WHERE my_label IS NOT NULL
), stacked AS (  -- A row per source row and column.
  SELECT feature,
    (CAST(keyed.label AS VARCHAR) COLLATE "binary") AS label,
    CASE feature
      WHEN 0 THEN (CAST(my_column_group AS VARCHAR) COLLATE "binary")
    END AS text_key,
    CASE feature
      WHEN 1 THEN CAST(my_number_group AS DOUBLE)
    END AS real_key
  FROM keyed CROSS JOIN generate_series(0, 1) AS features(feature)
), counts AS (  -- Rows by value and class. NULL is one more value.
  SELECT feature, label, text_key, real_key, CAST(COUNT(*) AS DOUBLE) AS n
  FROM stacked
  GROUP BY feature, label, text_key, real_key
), ranked AS (  -- The rows up to each number.
  SELECT feature, label, real_key, text_key, n,
    SUM(n) OVER (PARTITION BY feature, CASE WHEN feature IN (1) AND (real_key IS NOT NULL) THEN 1 END
      ORDER BY real_key, text_key, label ROWS UNBOUNDED PRECEDING) AS up_to,
    SUM(n) OVER (PARTITION BY feature, CASE WHEN feature IN (1) AND (real_key IS NOT NULL) THEN 1 END) AS known_n
  FROM counts
), binned AS (  -- A number goes, with all its rows, to the quantile of its middle row.
  SELECT feature, label, n,
    CAST(CASE WHEN feature IN (1) AND (real_key IS NOT NULL) THEN FLOOR((MIN(up_to - n) OVER (PARTITION BY feature, real_key, text_key)
      + MAX(up_to) OVER (PARTITION BY feature, real_key, text_key)) / 2 * 10 / known_n) END AS BIGINT) AS bin,
    text_key
  FROM ranked
), merged AS (  -- Rows by bin and class.
  SELECT feature, label, bin, text_key, SUM(n) AS n
  FROM binned
  GROUP BY feature, label, bin, text_key
), cells AS (  -- Beside each count: the rows of its value, of its class, and of the table.
  SELECT feature, n,
    SUM(n) OVER (PARTITION BY feature, bin, text_key) AS value_n,
    SUM(n) OVER (PARTITION BY feature, label) AS class_n,
    SUM(n) OVER (PARTITION BY feature) AS total_n
  FROM merged
), sums AS (
  SELECT feature,
    MAX(total_n) AS row_count,
    FLOOR(SUM(n / value_n) + 0.5) AS distinct_values,
    FLOOR(SUM(n / class_n) + 0.5) AS classes,
    fsum(n * log2(total_n / class_n)) / MAX(total_n) AS target_entropy,
    fsum(n * (1 - class_n / total_n)) / MAX(total_n) AS target_gini,
    fsum(n * log2(n * total_n / (value_n * class_n))) / MAX(total_n) AS raw_gain,
    fsum(n * (n / value_n - class_n / total_n)) / MAX(total_n) AS raw_gini_gain,
    fsum(CASE WHEN n < value_n THEN 0.5 ELSE 1 END
      * (n / class_n - CASE WHEN n < value_n THEN value_n - n ELSE 0.5 END / NULLIF(total_n - class_n, 0))
      * LN(n / class_n / (CASE WHEN n < value_n THEN value_n - n ELSE 0.5 END / NULLIF(total_n - class_n, 0)))) AS raw_value,
    fsum(n * log2(value_n / n)) / MAX(total_n) AS conditional_entropy,
    fsum(n * log2(total_n / value_n)) / MAX(total_n) AS split_info,
    fsum(n * (1 - n / value_n)) / MAX(total_n) AS gini_impurity,
    fsum(n * log2(class_n / n)) / MAX(total_n) AS within_class_entropy,
    fsum(n * (1 - n / class_n)) / MAX(total_n) AS within_class_gini
  FROM cells
  GROUP BY feature
), gains AS (
  SELECT feature, row_count, distinct_values, target_entropy, target_gini, conditional_entropy,
    GREATEST(0, LEAST(raw_gain, target_entropy, split_info)) AS gain,
    split_info, gini_impurity,
    GREATEST(0, LEAST(raw_gini_gain, target_gini)) AS gini_gain,
    within_class_entropy, within_class_gini,
    CASE WHEN classes = 2 THEN raw_value END AS information_value
  FROM sums
), measures AS (
  SELECT feature, conditional_entropy, gain, split_info,
    CASE WHEN split_info > 1e-14 THEN gain / split_info ELSE 0 END AS gain_ratio,
    gini_impurity, gini_gain, within_class_entropy, within_class_gini,
    CASE WHEN target_entropy > 1e-14 THEN gain / target_entropy ELSE 0 END AS theils_u,
    CASE WHEN split_info + target_entropy > 1e-14 THEN 2 * gain / (split_info + target_entropy) ELSE 0 END AS symmetric_uncertainty,
    information_value,
    gini_gain - CASE WHEN row_count - 1 > 0 THEN target_gini * (distinct_values - 1) / (row_count - 1) ELSE 0 END AS adjusted_gini_gain,
    distinct_values
  FROM gains
)
SELECT
  CASE measures.feature
    WHEN 0 THEN 'my_column'
    WHEN 1 THEN 'my_number'
  END AS feature,
  conditional_entropy, gain, split_info, gain_ratio, gini_impurity, gini_gain,
  within_class_entropy, within_class_gini, theils_u, symmetric_uncertainty, information_value,
  adjusted_gini_gain
FROM measures
-- Best first, ties in the table's order, and columns with one value last.
ORDER BY
  CASE WHEN distinct_values < 2 THEN 1 ELSE 0 END,
  FLOOR(adjusted_gini_gain * 1e12 + 0.5) DESC,
  measures.feature
