package quorum

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// The file has three buckets, whose keys are 8 bytes, big-endian:
//
//	bucket    key        payload
//	head      0          Head, as JSON
//	snapshot  0          Raft's Snapshot, as protobuf
//	entries   the index  Raft's Entry, as protobuf
//
// A value is a version byte, the payload, and a big-endian CRC-32C of both:
// bbolt itself checks only its two meta pages.
const (
	headBucket     = "head"
	snapshotBucket = "snapshot"
	entriesBucket  = "entries"

	storeVersion = 1
)

var errUnknownVersion = errors.New("it has the unknown version")

func boltKey(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func seal(payload []byte) []byte {
	value := append([]byte{storeVersion}, payload...)
	return binary.BigEndian.AppendUint32(value, checksum(value))
}

func unseal(value []byte) ([]byte, error) {
	end := len(value) - 4
	switch {
	case end < 1:
		return nil, errors.New("it is missing")
	case checksum(value[:end]) != binary.BigEndian.Uint32(value[end:]):
		return nil, errors.New("wrong checksum")
	case value[0] != storeVersion:
		return nil, fmt.Errorf("%w %d, where this build knows only %d", errUnknownVersion, value[0], storeVersion)
	}
	return value[1:end], nil
}

func get(tx *bolt.Tx, bucket string, key uint64) ([]byte, error) {
	b := tx.Bucket([]byte(bucket))
	if b == nil {
		return nil, errors.New("its bucket is missing")
	}
	return unseal(b.Get(boltKey(key)))
}

func getProto(tx *bolt.Tx, bucket string, key uint64, into proto.Message) error {
	payload, err := get(tx, bucket, key)
	if err != nil {
		return err
	}
	return proto.Unmarshal(payload, into)
}

func putProto(b *bolt.Bucket, key uint64, message proto.Message) error {
	payload, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return b.Put(boltKey(key), seal(payload))
}

// readContents reads what the head promises, so a lost record is noticed too.
func readContents(tx *bolt.Tx) (c Contents, err error) {
	payload, err := get(tx, headBucket, 0)
	if err == nil {
		err = json.Unmarshal(payload, &c.Head)
	}
	if err != nil {
		return c, fmt.Errorf("head: %w", err)
	}
	if want := c.Head.SnapshotIndex; want > 0 {
		c.Snapshot = new(pb.Snapshot)
		if err := getProto(tx, snapshotBucket, 0, c.Snapshot); err != nil {
			return c, fmt.Errorf("snapshot %d: %w", want, err)
		}
		if got := c.Snapshot.GetMetadata().GetIndex(); got != want {
			return c, fmt.Errorf("snapshot %d: snapshot %d is in its place", want, got)
		}
	}
	for index := c.Head.SnapshotIndex + 1; index <= c.Head.LastIndex; index++ {
		entry := new(pb.Entry)
		if err := getProto(tx, entriesBucket, index, entry); err != nil {
			return c, fmt.Errorf("entry %d: %w", index, err)
		}
		if entry.GetIndex() != index {
			return c, fmt.Errorf("entry %d: entry %d is in its place", index, entry.GetIndex())
		}
		c.Entries = append(c.Entries, entry)
	}
	return c, nil
}

func writeEmpty(tx *bolt.Tx) error {
	for _, name := range []string{headBucket, snapshotBucket, entriesBucket} {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return writeUpdate(tx, Update{})
}

func writeUpdate(tx *bolt.Tx, update Update) error {
	if update.Snapshot != nil {
		if err := putProto(tx.Bucket([]byte(snapshotBucket)), 0, update.Snapshot); err != nil {
			return err
		}
	}
	entries := tx.Bucket([]byte(entriesBucket))
	entries.FillPercent = 1 // Keys only ascend.
	for _, index := range outsideRange(entries, update.Head) {
		if err := entries.Delete(boltKey(index)); err != nil {
			return err
		}
	}
	for _, entry := range update.Entries {
		if err := putProto(entries, entry.GetIndex(), entry); err != nil {
			return err
		}
	}
	return tx.Bucket([]byte(headBucket)).Put(boltKey(0), seal(marshalJSON(update.Head)))
}

// outsideRange lists the stored entries that head no longer covers.
func outsideRange(entries *bolt.Bucket, head Head) (indexes []uint64) {
	cursor := entries.Cursor()
	for key, _ := cursor.First(); key != nil && binary.BigEndian.Uint64(key) <= head.SnapshotIndex; key, _ = cursor.Next() {
		indexes = append(indexes, binary.BigEndian.Uint64(key))
	}
	for key, _ := cursor.Seek(boltKey(head.LastIndex + 1)); key != nil; key, _ = cursor.Next() {
		indexes = append(indexes, binary.BigEndian.Uint64(key))
	}
	return indexes
}
