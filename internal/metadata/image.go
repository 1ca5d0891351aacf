// Package metadata holds the cluster's state: the records that Raft commits,
// and the image that they build.
//
// Everything reachable from an Image is immutable, and successive images share
// whatever did not change. The same entries build the same image on every
// node. A record, field or version that this build does not know is an error,
// and is never skipped.
package metadata

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/google/btree"

	"highwater/internal/auth/acl"
	"highwater/internal/format"
	"highwater/internal/kafka"
)

const treeDegree = 16

// Image is the cluster at one Raft index.
type Image struct {
	// Index is that of the last Raft entry seen, whether or not it took effect.
	Index uint64
	// Revision is the index of the last entry that took effect.
	Revision uint64
	// FormatLevel bounds the records that may be written. It follows the quorum's.
	FormatLevel format.Level
	// NextProducerID is the first producer id that no broker has been given.
	NextProducerID int64
	NextState

	brokers       []*Broker // by id
	byName        *btree.BTreeG[keyed[string]]
	byID          *btree.BTreeG[keyed[kafka.UUID]]
	deleted       []kafka.UUID                   // oldest first
	configs       map[Resource]map[string]string // of all but topics, which hold their own
	configVersion uint64
	quotas        map[QuotaEntity]Quotas
	users         map[string]Credentials
	decoyKey      []byte // nil until the first user
	acls          *acl.Set
}

// keyed is a tree's item. It is a value, so that a lookup allocates nothing.
type keyed[K any] struct {
	key   K
	topic *Topic
}

// Empty returns the image of a cluster in which nothing has happened.
func Empty() *Image {
	return &Image{
		FormatLevel: format.First,
		acls:        acl.NewSet(),
		byName:      btree.NewG(treeDegree, func(a, b keyed[string]) bool { return a.key < b.key }),
		byID:        btree.NewG(treeDegree, func(a, b keyed[kafka.UUID]) bool { return bytes.Compare(a.key[:], b.key[:]) < 0 }),
	}
}

// Broker returns the registration of that id, or nil.
func (im *Image) Broker(id int32) *Broker {
	if i, found := im.findBroker(id); found {
		return im.brokers[i]
	}
	return nil
}

func (im *Image) findBroker(id int32) (int, bool) {
	return slices.BinarySearchFunc(im.brokers, id, func(b *Broker, id int32) int { return cmp.Compare(b.ID, id) })
}

// Brokers returns every registered broker, fenced or not, by id.
func (im *Image) Brokers() []*Broker { return im.brokers }

// Topic returns the topic of that name, or nil.
func (im *Image) Topic(name string) *Topic {
	found, _ := im.byName.Get(keyed[string]{key: name})
	return found.topic
}

// TopicByID returns the topic with that id, or nil.
func (im *Image) TopicByID(id kafka.UUID) *Topic {
	found, _ := im.byID.Get(keyed[kafka.UUID]{key: id})
	return found.topic
}

// Topics yields every topic, by name.
func (im *Image) Topics() iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		im.byName.Ascend(func(item keyed[string]) bool { return yield(item.topic) })
	}
}

// Partition returns the partition's state, or nil.
func (im *Image) Partition(tp kafka.TopicPartition) *Partition {
	return im.Topic(tp.Topic).Partition(tp.Partition)
}

// WasDeleted reports whether id is among the most recently deleted topics.
func (im *Image) WasDeleted(id kafka.UUID) bool { return slices.Contains(im.deleted, id) }
