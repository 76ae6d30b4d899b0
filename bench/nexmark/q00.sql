-- sink: parquet
-- Pass-through.
SELECT auction, bidder, price, ts, extra FROM STREAM bid
