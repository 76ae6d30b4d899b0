-- sink: parquet
-- Calculation.
SELECT auction, bidder, 0.908 * price AS price, ts, extra, length(extra) - length(replace(extra, 'c', '')) AS cs,
  CASE WHEN hour(ts) BETWEEN 8 AND 18 THEN 'day' WHEN hour(ts) <= 6 OR hour(ts) >= 20 THEN 'night' ELSE 'other' END AS shift
FROM STREAM bid WHERE 0.908 * price BETWEEN 1000000 AND 5000000
