-- Ad attribution, on made-up data: each impression with the click that followed within five minutes, or without one.
-- An impression that had no click comes out only when the watermark shows that none can come.
SET spark.sql.session.timeZone = UTC;

CREATE TABLE impressions (ad STRING, viewer STRING, shown TIMESTAMP) USING json OPTIONS (path 'examples/ads/impressions');
CREATE TABLE raw_clicks (ad STRING, viewer STRING, clicked TIMESTAMP) USING json OPTIONS (path 'examples/ads/clicks');
CREATE TABLE prices (ad STRING, cost_per_click DECIMAL(5, 2)) USING csv OPTIONS (path 'examples/ads/prices.csv', header 'true');

CREATE TEMPORARY VIEW clicks AS
SELECT * FROM drop_duplicates(TABLE(SELECT * FROM STREAM raw_clicks WATERMARK clicked DELAY OF INTERVAL 2 MINUTES), ad, viewer, clicked);

CREATE STREAMING TABLE attributed USING memory OPTIONS (trigger 'availableNow')
AS SELECT i.ad, i.viewer, shown, clicked, if(clicked IS NULL, 0, cost_per_click) AS cost
   FROM STREAM impressions WATERMARK shown DELAY OF INTERVAL 1 MINUTE AS i
   LEFT JOIN clicks AS c ON i.ad = c.ad AND i.viewer = c.viewer AND clicked BETWEEN shown AND shown + INTERVAL 5 MINUTES
   JOIN prices AS p ON i.ad = p.ad;

SELECT * FROM attributed ORDER BY shown;
