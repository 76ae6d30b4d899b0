package connect

import (
	"context"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

// persisted is a DataFrame that cache() has marked. Its rows are kept from the first query that reads them.
type persisted struct {
	relation *pb.Relation // an id alone may mean another frame to another process of the session
	level    *pb.StorageLevel

	filling sync.Mutex
	mu      sync.Mutex
	rows    remote
	paths   []string // of the tables that the rows came from
	gone    bool
}

func (c *client) persistedAs(r *pb.Relation) *persisted {
	c.mu.Lock()
	p := c.persisted[r.GetCommon().GetPlanId()]
	c.mu.Unlock()
	if p == nil || !proto.Equal(p.relation, r) {
		return nil
	}
	return p
}

func (c *client) persist(r *pb.Relation, level *pb.StorageLevel) {
	if c.persistedAs(r) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.persisted[r.GetCommon().GetPlanId()]; old != nil {
		old.drop(true)
	}
	c.persisted[r.GetCommon().GetPlanId()] = &persisted{relation: r, level: level}
}

func (c *client) unpersist(r *pb.Relation) {
	if p := c.persistedAs(r); p != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.persisted, r.GetCommon().GetPlanId())
		p.drop(true)
	}
}

func (c *client) unpersistAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.persisted {
		p.drop(true)
	}
	clear(c.persisted)
}

// refresh has the frames that read a path computed again when they are next used. An empty path is every table.
func (c *client) refresh(path string) {
	if path != "" {
		path = storage.Absolute(path)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.persisted {
		p.mu.Lock()
		stale := slices.ContainsFunc(p.paths, func(read string) bool { return strings.HasPrefix(read, path) || strings.HasPrefix(path, read) })
		if p.mu.Unlock(); stale {
			p.drop(false)
		}
	}
}

func (p *persisted) drop(forGood bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rows.plan != nil {
		p.rows.release()
	}
	p.rows, p.gone = remote{}, p.gone || forGood
}

// cached returns the kept rows of query, and computes them if need be. Rows too many for the driver are not kept.
func (p *persisted) cached(ctx context.Context, query plan.Node) (plan.Node, error) {
	t, _ := ctx.Value(translatorKey{}).(*translator)
	if t == nil || !t.runs {
		return query, nil
	}
	p.filling.Lock()
	defer p.filling.Unlock()
	p.mu.Lock()
	rows, gone := p.rows.plan, p.gone
	t.cachedPaths = append(t.cachedPaths, p.paths...)
	if p.mu.Unlock(); rows != nil {
		return rows, nil
	} else if gone {
		return query, nil
	}
	rows, release, err := t.client.session.Persist(t.ctx, query)
	if sqlerr.Condition(err) == "RESULT_TOO_LARGE" {
		t.client.server.logger.Warn("a cached DataFrame is too large to keep, so each query computes it", "cause", err)
		p.drop(true)
		return query, nil
	} else if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gone {
		release()
		return query, nil
	}
	p.rows, p.paths = remote{rows, release}, slices.Compact(slices.Sorted(slices.Values(append(pathsOf(query), t.cachedPaths...))))
	t.cachedPaths = slices.Clone(p.paths)
	return rows, nil
}

// pathsOf returns the paths that a plan reads, each up to its first wildcard.
func pathsOf(query plan.Node) (paths []string) {
	plan.Walk(query, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok && scan.Table.Options["path"] != "" {
			paths = append(paths, beforeWildcard(scan.Table.Options["path"]))
		}
	})
	return paths
}

// A view of a persisted DataFrame shares its rows.

func (c *client) viewIsPersisted(name string) bool {
	p, _ := c.views.get(strings.ToLower(name))
	return p != nil && c.persistedAs(p.relation) == p
}

// uncacheView takes the empty name for all that is cached.
func (c *client) uncacheView(name string) {
	if p, _ := c.views.get(strings.ToLower(name)); name == "" {
		c.unpersistAll()
	} else if p != nil {
		c.unpersist(p.relation)
	}
}
