package connect

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

func (c *client) configure(_ context.Context, r *pb.ConfigRequest) (*pb.ConfigResponse, error) {
	answer := &pb.ConfigResponse{SessionId: c.id, ServerSideSessionId: c.serverID}
	add := func(key string, value *string) {
		answer.Pairs = append(answer.Pairs, &pb.KeyValue{Key: key, Value: value})
	}
	switch op := r.Operation.GetOpType().(type) {
	case *pb.ConfigOperation_Set:
		for _, pair := range op.Set.GetPairs() {
			if err := c.set(pair.Key, pair.GetValue()); err != nil && !op.Set.GetSilent() {
				return nil, err
			} else if err != nil {
				answer.Warnings = append(answer.Warnings, err.Error())
			}
		}
	case *pb.ConfigOperation_Get:
		for _, key := range op.Get.GetKeys() {
			if c.setting(key) == nil {
				return nil, sqlerr.New("SQL_CONF_NOT_FOUND", "The setting %q is not set. Set it, or give get a default.", key)
			}
			add(key, c.setting(key))
		}
	case *pb.ConfigOperation_GetOption:
		for _, key := range op.GetOption.GetKeys() {
			add(key, c.setting(key))
		}
	case *pb.ConfigOperation_GetWithDefault:
		for _, pair := range op.GetWithDefault.GetPairs() {
			if _, set := c.session.Conf()[pair.Key]; set {
				pair.Value = c.setting(pair.Key)
			}
			add(pair.Key, pair.Value)
		}
	case *pb.ConfigOperation_GetAll:
		for _, key := range slices.Sorted(maps.Keys(c.session.Conf())) {
			if rest, ok := strings.CutPrefix(key, op.GetAll.GetPrefix()); ok {
				add(rest, c.setting(key))
			}
		}
	case *pb.ConfigOperation_Unset:
		for _, key := range op.Unset.GetKeys() {
			if key != "" {
				c.session.Reset(key)
			}
		}
	case *pb.ConfigOperation_IsModifiable:
		for _, key := range op.IsModifiable.GetKeys() {
			add(key, new(strconv.FormatBool(conf.Known(key) && !session.FixedAtStart(key))))
		}
	default:
		return nil, unserved(r.Operation)
	}
	return answer, nil
}

// set lets a program name itself, as nearly all do, though the name of the server's application is fixed.
func (c *client) set(key, value string) error {
	if key == conf.AppName.Key {
		c.session.Note(key, value)
		return nil
	}
	return c.session.Set(key, value)
}

// setting returns a value as the client may see it, or nil. Of secrets it sees only those that it has set itself.
func (c *client) setting(key string) *string {
	current := c.session.Conf()
	value, ok := current.Value(key)
	_, set := current[key]
	_, ofServer := c.server.conf[key]
	switch {
	case key == conf.SessionTimeZone.Key:
		settings, _ := function.SettingsFrom(current) // Set has checked them
		return &settings.TimeZone
	case key == conf.ShufflePartitions.Key && !set:
		return new(strconv.Itoa(c.server.engine.Cores()))
	case !ok || !set && value == "":
		return nil
	case ofServer || !set:
		value = conf.Redact(key, value)
	}
	return &value
}

// variable serves ${key} in SQL.
func (c *client) variable(key string) (string, bool) {
	if value := c.setting(key); value != nil {
		return *value, true
	}
	return "", false
}
