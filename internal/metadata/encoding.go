package metadata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
)

// entryVersion is the first byte of an entry or a snapshot. It is followed by the
// base, the number of records, and each record after its form. One decision may
// change every partition, so those are packed, and all else is JSON.
const entryVersion = 1

// The forms of a record.
const (
	// jsonForm is a length and JSON. A new topic's partitions, or the added
	// ones, follow it.
	jsonForm = iota
	partitionChangeForm
)

var errTrailingBytes = errors.New("unknown bytes follow it")

// Encode returns the bytes that Raft stores.
func (e Entry) Encode() ([]byte, error) {
	p := &packer{data: []byte{entryVersion}, numbers: make(map[string]int64)}
	p.int(int64(e.Base))
	p.int(int64(len(e.Records)))
	for _, r := range e.Records {
		if err := p.record(r); err != nil {
			return nil, fmt.Errorf("encoding metadata: %w", err)
		}
	}
	return p.data, nil
}

func (p *packer) record(r Record) error {
	if r.ChangePartition != nil {
		p.int(partitionChangeForm)
		p.partitionChange(r.ChangePartition)
		return nil
	}
	if r.CreateTopic != nil {
		r.CreateTopic = new(*r.CreateTopic)
	}
	if r.AddPartitions != nil {
		r.AddPartitions = new(*r.AddPartitions)
	}
	var partitions []*Partition
	held := r.newPartitions()
	if held != nil {
		partitions, *held = *held, nil
	}
	if slices.Contains(partitions, nil) {
		return errors.New("a topic lacks a partition")
	}
	text, err := json.Marshal(r)
	p.int(jsonForm)
	p.bytes(text)
	if held != nil {
		p.int(int64(len(partitions)))
		for _, state := range partitions {
			p.partition(state)
		}
	}
	return err
}

// newPartitions returns where r keeps the partitions that it creates, or nil.
func (r Record) newPartitions() *[]*Partition {
	switch {
	case r.CreateTopic != nil:
		return &r.CreateTopic.Partitions
	case r.AddPartitions != nil:
		return &r.AddPartitions.Partitions
	}
	return nil
}

// Decode is the inverse of Encode. It refuses whatever it does not know.
func Decode(data []byte) (Entry, error) {
	switch {
	case len(data) == 0:
		return Entry{}, errors.New("it is empty")
	case data[0] != entryVersion:
		return Entry{}, fmt.Errorf("it has version %d, and this build reads only version %d", data[0], entryVersion)
	}
	u := &unpacker{data: data[1:]}
	e := u.entry()
	if err := u.end(); err != nil {
		return Entry{}, fmt.Errorf("it is damaged, or a newer build wrote it: %w", err)
	}
	return e, nil
}

func (u *unpacker) entry() Entry {
	e := Entry{Base: uint64(u.int(0, math.MaxInt64))}
	e.Records = make([]Record, u.count())
	for i := 0; i < len(e.Records) && u.err == nil; i++ {
		r := &e.Records[i]
		if u.int(jsonForm, partitionChangeForm) == partitionChangeForm {
			r.ChangePartition = u.partitionChange()
			continue
		}
		u.fail(decodeJSON(u.bytes(), r))
		if held := r.newPartitions(); held != nil {
			for n := u.count(); n > 0 && u.err == nil; n-- {
				*held = append(*held, new(u.partition()))
			}
		}
	}
	return e
}

func decodeJSON(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return errTrailingBytes
	}
	return nil
}
