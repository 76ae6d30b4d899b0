-- Word count: the three most frequent words so far, after each file.
CREATE TABLE lines USING text OPTIONS (path 'examples/words/in', maxFilesPerTrigger '1');

CREATE STREAMING TABLE top_words USING console OPTIONS (outputMode 'complete', trigger 'availableNow')
AS SELECT word, count(*) AS n
   FROM (SELECT explode(split(lower(value), r'[^\p{L}]+')) AS word FROM STREAM lines)
   WHERE word <> '' GROUP BY word ORDER BY n DESC, word LIMIT 3;
