package ast

import (
	"context"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// The nodes that SQL has no words for.

// FrameID identifies a DataFrame. Zero is none.
type FrameID int64

// Tagged is a DataFrame, in which the names that were taken from it are looked up.
type Tagged struct {
	Place
	ID    FrameID
	Input Relation
	// Cached, unless nil, gives a plan with the same rows and columns that is cheaper to run.
	Cached func(context.Context, plan.Node) (plan.Node, error)
}

// Reshape is an operator that can only be spelled once the columns of its input are known.
type Reshape struct {
	Place
	Input Relation
	Build func(*Shape) (Relation, error)
}

// Shape is the input of a Reshape. As a relation it may stand once in what Build returns.
type Shape struct {
	Place
	Columns []expr.Column
	// Find returns the column that a name means, if it means a whole one.
	Find func(*Name) (expr.Column, bool)
	// Select returns the columns that a select list would give.
	Select func(...Expr) []expr.Column
}

// Observe passes rows on, and reports Metrics, which aggregate them, under Name.
type Observe struct {
	Place
	Input   Relation
	Name    string
	Metrics []Expr
}

// Ref is one of the Columns of a Shape, whether or not its name is unique.
type Ref struct {
	Place
	Column expr.Column
}

// WithField is a struct with the field at Path set to Value, or without that field if Value is nil.
type WithField struct {
	Place
	Struct Expr
	Path   []string
	Value  Expr
}

func (*Tagged) relation()  {}
func (*Reshape) relation() {}
func (*Shape) relation()   {}
func (*Observe) relation() {}
func (*Ref) expr()         {}
func (*WithField) expr()   {}
