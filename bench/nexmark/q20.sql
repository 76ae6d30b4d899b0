-- sink: parquet
-- Bids with their auctions.
SELECT b.auction, b.bidder, b.price, b.channel, b.url, b.ts, a.item, a.seller
FROM STREAM bid AS b JOIN STREAM auction AS a ON b.auction = a.id WHERE a.category = 10
