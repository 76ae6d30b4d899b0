package ui

import "github.com/prometheus/client_golang/prometheus"

// Describe lists the metrics that are registered, also those that have no series yet.
func (s *Server) Describe(out chan<- *prometheus.Desc) { s.registry.Describe(out) }
