package metadata

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/btree"

	"highwater/internal/format"
	"highwater/internal/kafka"
)

const (
	// maxTombstones bounds the deleted topic ids that an image remembers. A
	// broker that was away for more deletions sets those logs aside instead.
	maxTombstones = 10_000
	// maxHistory bounds the changes that a partition remembers.
	maxHistory = 4
)

// With returns the image that records make of im, at the same index. It takes
// ownership of the records.
func (im *Image) With(records ...Record) (*Image, error) {
	next := builder{Image: *im, owned: make(map[kafka.UUID]*Topic)}
	next.byName, next.byID = fork(im.byName), fork(im.byID)
	next.deleted = slices.Clip(im.deleted)
	for i, r := range records {
		if err := next.apply(r); err != nil {
			return nil, fmt.Errorf("record %d: %w", i, err)
		}
	}
	if next.DefaultMinISR() != im.DefaultMinISR() && !next.restored {
		next.configVersion++
	}
	return new(next.Image), nil
}

// fork returns a lazy copy of a tree that will never be written again. Clone
// writes to its receiver, which others may be reading, so it is given a copy.
func fork[T any](tree *btree.BTreeG[T]) *btree.BTreeG[T] { return new(*tree).Clone() }

// builder is an image that is not yet published.
type builder struct {
	Image
	owned       map[kafka.UUID]*Topic // copied already, so free to change
	ownsConfigs bool                  // likewise
	ownsQuotas  bool                  // likewise
	ownsUsers   bool                  // likewise
	restored    bool
}

func (b *builder) apply(r Record) error {
	switch {
	case r.SetFormatLevel != nil:
		return b.setFormatLevel(*r.SetFormatLevel)
	case r.RegisterBroker != nil:
		b.putBroker(r.RegisterBroker)
	case r.ChangeBroker != nil:
		return b.changeBroker(r.ChangeBroker)
	case r.UnregisterBroker != nil:
		return b.removeBroker(*r.UnregisterBroker)
	case r.CreateTopic != nil:
		return b.createTopic(r.CreateTopic)
	case r.DeleteTopic != nil:
		return b.deleteTopic(*r.DeleteTopic)
	case r.ChangePartition != nil:
		return b.changePartition(r.ChangePartition)
	case r.AddPartitions != nil:
		return b.addPartitions(r.AddPartitions)
	case r.SetConfig != nil:
		return b.setConfig(r.SetConfig)
	case r.SetQuotas != nil:
		return b.setQuotas(r.SetQuotas)
	case r.ChangeACLs != nil:
		return b.changeACLs(r.ChangeACLs)
	case r.SetDecoyKey != nil:
		b.decoyKey = r.SetDecoyKey
	case r.SetUser != nil:
		return b.setUser(r.SetUser)
	case r.ReserveProducerIDs != nil:
		b.NextProducerID = max(b.NextProducerID, *r.ReserveProducerIDs)
	case r.RestorePast != nil:
		b.deleted, b.configVersion, b.restored = r.RestorePast.DeletedTopics, r.RestorePast.ConfigVersion, true
	case !b.NextState.apply(r.NextRecords):
		return errors.New("it is of no known kind")
	}
	return nil
}

func (b *builder) setFormatLevel(level format.Level) error {
	if level > format.Latest {
		return fmt.Errorf("the cluster %w", format.TooNewError{Level: level, Known: format.Latest})
	}
	b.FormatLevel = max(b.FormatLevel, level)
	return nil
}

func (b *builder) putBroker(broker *Broker) {
	b.brokers = slices.Clone(b.brokers)
	if i, found := b.findBroker(broker.ID); found {
		b.brokers[i] = broker
	} else {
		b.brokers = slices.Insert(b.brokers, i, broker)
	}
}

func (b *builder) changeBroker(change *BrokerChange) error {
	old := b.Broker(change.ID)
	if old == nil {
		return fmt.Errorf("broker %d is not registered", change.ID)
	}
	changed := *old
	changed.Fenced, changed.Stopping = change.Fenced, change.Stopping
	if !change.Fenced {
		changed.LastServed, changed.FenceCause, changed.FencedAt = Run{}, "", time.Time{}
	} else if change.Cause != "" {
		changed.FenceCause, changed.FencedAt = change.Cause, change.Time
	}
	changed.OfflineDirectories = append(slices.Clip(old.OfflineDirectories), change.FailedDirectories...)
	b.putBroker(&changed)
	return nil
}

func (b *builder) removeBroker(id int32) error {
	i, found := b.findBroker(id)
	if !found {
		return fmt.Errorf("broker %d is not registered", id)
	}
	b.brokers = slices.Concat(b.brokers[:i], b.brokers[i+1:])
	return nil
}

func (b *builder) createTopic(t *Topic) error {
	if b.Topic(t.Name) != nil || b.TopicByID(t.ID) != nil {
		return fmt.Errorf("topic %s (%s) exists already", t.Name, t.ID)
	}
	if slices.Contains(t.Partitions, nil) {
		return fmt.Errorf("topic %s lacks a partition", t.Name)
	}
	b.putTopic(t)
	return nil
}

func (b *builder) putTopic(t *Topic) {
	b.byName.ReplaceOrInsert(keyed[string]{t.Name, t})
	b.byID.ReplaceOrInsert(keyed[kafka.UUID]{t.ID, t})
}

func (b *builder) deleteTopic(id kafka.UUID) error {
	gone, found := b.byID.Delete(keyed[kafka.UUID]{key: id})
	if !found {
		return fmt.Errorf("there is no topic %s to delete", id)
	}
	b.byName.Delete(keyed[string]{key: gone.topic.Name})
	delete(b.owned, id)
	b.deleted = last(append(b.deleted, id), maxTombstones)
	return nil
}

func (b *builder) changePartition(change *PartitionChange) error {
	t := b.ownTopic(change.Topic)
	old := t.Partition(change.Index)
	if old == nil {
		return fmt.Errorf("topic %s has no partition %d", change.Topic, change.Index)
	}
	next := change.State
	next.History = old.History
	if change.Cause != "" {
		latest := Change{Cause: change.Cause, Time: change.Time, Leader: next.Leader, ISR: next.ISR}
		next.History = slices.Concat(last(old.History, maxHistory-1), []Change{latest})
	}
	t.Partitions[change.Index] = &next
	return nil
}

func (b *builder) addPartitions(addition *PartitionAddition) error {
	t := b.ownTopic(addition.Topic)
	if t == nil {
		return fmt.Errorf("there is no topic %s to add partitions to", addition.Topic)
	}
	if slices.Contains(addition.Partitions, nil) {
		return fmt.Errorf("topic %s lacks a partition", t.Name)
	}
	t.Partitions = append(t.Partitions, addition.Partitions...)
	return nil
}

// ownTopic copies a topic once, however many of its partitions change.
func (b *builder) ownTopic(id kafka.UUID) *Topic {
	if t := b.owned[id]; t != nil {
		return t
	}
	shared := b.TopicByID(id)
	if shared == nil {
		return nil
	}
	t := new(*shared)
	t.Partitions = slices.Clone(shared.Partitions)
	b.putTopic(t)
	b.owned[id] = t
	return t
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// replace stores values under key, or with none removes it. It first copies a
// map that is still shared with published images.
func replace[K, Name comparable, Value any, Values ~map[Name]Value](m *map[K]Values, owned *bool, key K, values Values) {
	if !*owned {
		shared := *m
		*m, *owned = make(map[K]Values, len(shared)), true
		maps.Copy(*m, shared)
	}
	if len(values) == 0 {
		delete(*m, key)
	} else {
		(*m)[key] = values
	}
}
