package plan_test

import (
	"bytes"
	"encoding/gob"
	"testing"

	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/plantest"
)

// everyNode makes a plan with each kind of node, and constants of each kind of Go type.
const everyNode = `
SELECT /*+ REPARTITION(2, k) */ k, rank() OVER (ORDER BY n), sum(n) OVER (ORDER BY n RANGE 1 PRECEDING), tag
FROM (
  SELECT k, count(*) FILTER (WHERE v > 1) AS n, max(tags) AS tags
  FROM drop_duplicates(TABLE(SELECT * FROM STREAM events WATERMARK ts DELAY OF INTERVAL 1 SECOND), k, ts)
  GROUP BY ROLLUP (k, window(ts, '1 minute'))
  UNION ALL SELECT k, count(*), NULL FROM events WHERE v = 1 GROUP BY k, session_window(ts, '1 minute')
) LATERAL VIEW explode(filter(tags, t -> t <> k)) x AS tag
WHERE EXISTS (SELECT 1 FROM range(3) WHERE id = n) OR n IN (SELECT size(m) + d FROM VALUES (map('a', array(1, NULL)), 1.5), (NULL, NULL) t(m, d))
ORDER BY k LIMIT 3`

func example(t *testing.T) plan.Node {
	n, err := plantest.NewCatalog(t).Plan(everyNode)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestGobCarriesAPlan(t *testing.T) {
	sent := example(t)
	var wire bytes.Buffer
	var received plan.Node
	if err := gob.NewEncoder(&wire).Encode(&sent); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewDecoder(&wire).Decode(&received); err != nil {
		t.Fatal(err)
	}
	if got, want := plan.Explain(received), plan.Explain(sent); got != want || plan.Check(received) != nil {
		t.Errorf("received\n%s\nsent\n%s", got, want)
	}
}

func TestRefreshSharesNoColumn(t *testing.T) {
	original := example(t)
	fresh := plan.Refresh(original)
	if got, want := plan.Explain(fresh), plan.Explain(original); got != want || plan.Check(fresh) != nil {
		t.Errorf("refreshed\n%s\noriginal\n%s", got, want)
	}
	if plan.Check(&plan.Join{Left: original, Right: original}) == nil {
		t.Error("Check accepts the same columns on both sides of a join")
	}
	plan.Walk(original, func(old plan.Node) {
		plan.Walk(fresh, func(n plan.Node) {
			if shared := plan.SetOf(old.Output()).Pick(n.Output()); shared != nil {
				t.Errorf("%T and the new %T share %v", old, n, shared)
			}
		})
	})
}
