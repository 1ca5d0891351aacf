package metadata

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"highwater/internal/kafka"
)

// The order of the fields in this file is stored, and so never changes.

func (p *packer) partitionChange(change *PartitionChange) {
	packShared(p, change.Topic, appendUUID)
	p.int(int64(change.Index))
	packShared(p, change.Cause, appendText)
	packShared(p, change.Time, appendTime)
	p.partition(&change.State)
}

func (u *unpacker) partitionChange() *PartitionChange {
	return &PartitionChange{
		Topic: unpackShared(u, (*unpacker).uuid),
		Index: u.int32(),
		Cause: unpackShared(u, (*unpacker).text),
		Time:  unpackShared(u, (*unpacker).time),
		State: u.partition(),
	}
}

func (p *Partition) lists() [8]*[]int32 {
	return [...]*[]int32{&p.Replicas, &p.ISR, &p.ELR, &p.Candidates, &p.Behind, &p.Offline, &p.Original, &p.Target}
}

func (p *packer) partition(state *Partition) {
	p.int(int64(state.Leader))
	p.int(int64(state.LeaderEpoch))
	p.int(int64(state.PartitionEpoch))
	for _, ids := range state.lists() {
		packShared(p, *ids, appendIDs)
	}
	packShared(p, state.Directories, appendDirectories)
	packShared(p, state.Unfit, appendUnfit)
	packShared(p, state.History, appendHistory)
}

func (u *unpacker) partition() Partition {
	state := Partition{Leader: u.int32(), LeaderEpoch: kafka.LeaderEpoch(u.int32()), PartitionEpoch: u.int32()}
	for _, ids := range state.lists() {
		*ids = unpackShared(u, (*unpacker).ids)
	}
	state.Directories = unpackShared(u, (*unpacker).directories)
	state.Unfit = unpackShared(u, (*unpacker).unfit)
	state.History = unpackShared(u, (*unpacker).history)
	return state
}

func appendUUID(b []byte, id kafka.UUID) []byte { return append(b, id[:]...) }

func (u *unpacker) uuid() (id kafka.UUID) {
	copy(id[:], u.take(len(id)))
	return id
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendVarint(b, int64(len(text))), text...)
}

func (u *unpacker) text() string { return string(u.bytes()) }

func appendTime(b []byte, t time.Time) []byte {
	return binary.AppendVarint(binary.AppendVarint(b, t.Unix()), int64(t.Nanosecond()))
}

func (u *unpacker) time() time.Time {
	return time.Unix(u.int(math.MinInt64, math.MaxInt64), u.int(0, int64(time.Second)-1)).UTC()
}

func appendIDs(b []byte, ids []int32) []byte {
	b = binary.AppendVarint(b, int64(len(ids)))
	for _, id := range ids {
		b = binary.AppendVarint(b, int64(id))
	}
	return b
}

func (u *unpacker) ids() []int32 { return unpackList(u, u.int32) }

func appendHistory(b []byte, history []Change) []byte {
	b = binary.AppendVarint(b, int64(len(history)))
	for _, c := range history {
		b = appendTime(appendText(b, c.Cause), c.Time)
		b = appendIDs(binary.AppendVarint(b, int64(c.Leader)), c.ISR)
	}
	return b
}

func (u *unpacker) history() []Change {
	return unpackList(u, func() Change { return Change{Cause: u.text(), Time: u.time(), Leader: u.int32(), ISR: u.ids()} })
}

// unpackList leaves no spare capacity, since the list may be shared.
func unpackList[T any](u *unpacker, item func() T) (items []T) {
	for n := u.count(); n > 0 && u.err == nil; n-- {
		items = append(items, item())
	}
	return slices.Clip(items)
}

func appendDirectories(b []byte, homes map[int32]kafka.UUID) []byte {
	return appendByBroker(b, homes, appendUUID)
}

func (u *unpacker) directories() map[int32]kafka.UUID { return unpackByBroker(u, u.uuid) }

func appendUnfit(b []byte, unfit map[int32]Unfitness) []byte {
	return appendByBroker(b, unfit, func(b []byte, why Unfitness) []byte { return binary.AppendVarint(b, int64(why)) })
}

func (u *unpacker) unfit() map[int32]Unfitness {
	return unpackByBroker(u, func() Unfitness { return Unfitness(u.int(0, math.MaxUint8)) })
}

// appendByBroker sorts, so that equal maps have equal bytes.
func appendByBroker[T any](b []byte, values map[int32]T, appendValue func([]byte, T) []byte) []byte {
	ids := make([]int32, 0, 8)
	for id := range values {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	b = binary.AppendVarint(b, int64(len(ids)))
	for _, id := range ids {
		b = appendValue(binary.AppendVarint(b, int64(id)), values[id])
	}
	return b
}

func unpackByBroker[T any](u *unpacker, value func() T) (values map[int32]T) {
	for n := u.count(); n > 0 && u.err == nil; n-- {
		if values == nil {
			values = make(map[int32]T)
		}
		id := u.int32()
		values[id] = value()
	}
	return values
}
