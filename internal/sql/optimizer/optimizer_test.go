package optimizer_test

import (
	"testing"

	"github.com/gnista-io/gnista/internal/sql/plantest"
)

func TestPlans(t *testing.T) { plantest.Run(t) }
