// Package coordinator runs state that is kept in the partitions of an internal
// topic, such as consumer groups.
//
// A Machine holds one partition's state. It is loaded when the broker wins the
// partition, and dropped when that leader epoch ends. Durable state changes
// only by replaying records that are already in the leader's log. Such records
// either commit or end with the epoch, so nothing is ever rolled back; a reply
// simply waits until all that its step could see has committed.
package coordinator

import (
	"fmt"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// Record is one change of durable state. A nil Value is a tombstone.
type Record struct{ Key, Value []byte }

// Machine is the state of one partition. Its methods never overlap, and never
// block.
type Machine interface {
	// Replay is the only way in which durable state changes: at the load, and
	// within each Step.Write. The bytes are valid only during the call.
	Replay(offset kafka.Offset, r Record) error
	// Loaded follows the load, before any request.
	Loaded(s *Step)
	// Unloaded ends the machine, which fails whatever waits in it.
	Unloaded()
}

// ImageWatcher is a Machine that acts on changes to the cluster.
type ImageWatcher interface {
	ImageChanged(s *Step, previous *metadata.Image)
}

// Journal appends records as one atomic batch, and returns the first's offset.
type Journal func(now time.Time, records []Record) (kafka.Offset, error)

// Driver steps one Machine and keeps its timers. It has no clock or lock of
// its own.
type Driver struct {
	// Epoch is passed on to every Step.
	Epoch kafka.LeaderEpoch

	machine Machine
	journal Journal
	timers  timers
	broken  error
}

// NewDriver returns a Driver for a machine that has replayed its partition.
func NewDriver(machine Machine, journal Journal) *Driver {
	return &Driver{machine: machine, journal: journal, timers: timers{byKey: map[any]*timer{}}}
}

// Step begins a step.
func (d *Driver) Step(now time.Time, image *metadata.Image) *Step {
	return &Step{Now: now, Image: image, Epoch: d.Epoch, driver: d}
}

// NextTimer returns when FireTimer next has work, if ever.
func (d *Driver) NextTimer() (time.Time, bool) { return d.timers.next() }

// FireTimer runs the earliest timer if it is due, and reports whether it was.
func (d *Driver) FireTimer(now time.Time, image *metadata.Image) bool {
	do := d.timers.popDue(now)
	if do != nil {
		do(d.Step(now, image))
	}
	return do != nil
}

// Broken returns an error once the machine has refused a record that it wrote,
// and so no longer matches its log.
func (d *Driver) Broken() error { return d.broken }

// Step is a machine's view of the world for one command or timer.
type Step struct {
	Now   time.Time
	Image *metadata.Image
	Epoch kafka.LeaderEpoch // the partition's, which orders its coordinators

	driver *Driver
}

// Write appends records as one atomic batch, and replays them. After an error,
// which has a code that clients of a coordinator know, nothing has changed.
func (s *Step) Write(records ...Record) error {
	return s.write(s.driver.journal, records, s.driver.machine.Replay)
}

func (s *Step) write(journal Journal, records []Record, replay func(kafka.Offset, Record) error) error {
	d := s.driver
	if d.broken != nil || len(records) == 0 {
		return d.broken
	}
	first, err := journal(s.Now, records)
	if err != nil {
		return err
	}
	for i, r := range records {
		if err := replay(first+kafka.Offset(i), r); err != nil {
			d.broken = fmt.Errorf("replaying the record just written at offset %d: %w", first+kafka.Offset(i), err)
			return d.broken
		}
	}
	return nil
}

// Schedule runs do as a step of its own at that time, in place of any timer
// under key, which is any comparable value.
func (s *Step) Schedule(key any, at time.Time, do func(*Step)) { s.driver.timers.set(key, at, do) }

// Cancel removes the timer under key, if there is one.
func (s *Step) Cancel(key any) { s.driver.timers.cancel(key) }
