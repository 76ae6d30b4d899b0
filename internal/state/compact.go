package state

import (
	"context"
	"fmt"
	"slices"
)

const (
	// minMergeRuns trades the bytes rewritten against the runs that a read consults.
	minMergeRuns = 4
	// maxRuns makes a batch wait for the background merge, so that merging cannot fall behind for ever.
	maxRuns = 32
	// maxInlineMerge is so little that rewriting it beside a batch's changes beats syncing another file.
	maxInlineMerge = 128 << 10
)

// backgroundMerge rewrites neighbouring committed runs as one.
type backgroundMerge struct {
	file   string
	inputs []*layer
	cancel context.CancelFunc
	done   chan struct{}

	output *layer
	err    error
}

// mergeFrom returns where the layers that are worth merging start: each is at most as large as all newer ones
// together, so an entry is rewritten a logarithmic number of times.
func mergeFrom(layers []*layer) int {
	for i := range max(len(layers)-minMergeRuns+1, 0) {
		if layers[i].Bytes <= totalBytes(layers[i+1:]) {
			return i
		}
	}
	if len(layers) > maxRuns {
		return maxRuns / 2
	}
	return len(layers)
}

// inlineMergeFrom returns where the tiny layers start that an attempt should rewrite with its changes.
func (p *partition) inlineMergeFrom(layers []*layer) int {
	from := len(layers)
	for from > 0 && totalBytes(layers[from-1:]) <= maxInlineMerge && !hasRun(p.mergeInputs(), layers[from-1]) {
		from--
	}
	if len(layers)-from < minMergeRuns-1 {
		return len(layers)
	}
	return from
}

func (p *partition) startMerge(layers []*layer, floor int64, newFileName func() string) {
	from := mergeFrom(layers)
	if from == len(layers) || len(layers) <= maxRuns && totalBytes(layers[from:]) <= maxInlineMerge {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	m := &backgroundMerge{file: newFileName(), inputs: slices.Clone(layers[from:]), cancel: cancel, done: make(chan struct{})}
	p.background = m
	go func() {
		defer close(m.done)
		m.output, m.err = p.merge(ctx, m.file, m.inputs, floor, from == 0)
	}()
}

// adoptMerge puts the background merge's output in place of its inputs, if it is ready or the layers are too many.
func (p *partition) adoptMerge(ctx context.Context, layers []*layer, floor int64) ([]*layer, error) {
	m := p.background
	if m == nil {
		return layers, nil
	}
	select {
	case <-m.done:
	default:
		if len(layers) <= maxRuns {
			return layers, nil
		}
		select {
		case <-m.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	p.abandonMerge()
	if m.err != nil {
		return nil, fmt.Errorf("merge state files: %w", m.err)
	}
	isInput := func(l *layer) bool { return hasRun(m.inputs, l) }
	at := slices.IndexFunc(layers, isInput)
	// An input may be gone because it has expired. If another executor has merged it away, the output is stale.
	stale := slices.ContainsFunc(m.inputs, func(l *layer) bool { return l.MaxExpiry > floor && !hasRun(layers, l) })
	if at < 0 || stale {
		return layers, nil
	}
	layers = slices.DeleteFunc(layers, isInput)
	if m.output.Entries == 0 {
		return layers, nil
	}
	m.output.floor = floor
	return slices.Insert(layers, at, m.output), nil
}

func (p *partition) abandonMerge() {
	if m := p.background; m != nil {
		m.cancel()
		<-m.done
		p.background = nil
	}
}

func (p *partition) merging() []string {
	if p.background == nil {
		return nil
	}
	return []string{p.background.file}
}

func (p *partition) mergeInputs() []*layer {
	if p.background == nil {
		return nil
	}
	return p.background.inputs
}

func hasRun(layers []*layer, wanted *layer) bool {
	return slices.ContainsFunc(layers, func(l *layer) bool { return l.Run == wanted.Run })
}
