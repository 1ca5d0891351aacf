package controller

import (
	"cmp"
	"maps"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// storage is what a registration says about a broker's logs.
type storage struct {
	broker      int32
	directories []kafka.UUID // those that work
	failed      bool         // some other does not
	changed     bool         // not all of the last registration's work
	outdated    bool         // it may be an old copy
	clean       bool
}

func (s *storage) describe() string {
	switch {
	case s.failed:
		return " with a failed log directory"
	case s.changed:
		return " on replaced storage"
	case s.outdated:
		return " on storage that may be an old copy"
	case !s.clean:
		return " uncleanly"
	}
	return ""
}

func (a applicant) storageSince(old *metadata.Broker) *storage {
	return &storage{
		broker: old.ID, directories: a.broker.Directories, failed: a.diskFailed, clean: a.cleanEpoch == old.Epoch,
		outdated: a.predates(old),
		changed:  len(old.Directories) == 0 || slices.ContainsFunc(old.Directories, func(dir kafka.UUID) bool { return !a.holds(dir) }),
	}
}

// lastServed returns the latest run in which b can have acknowledged a record.
func lastServed(b *metadata.Broker) metadata.Run { return cmp.Or(b.LastServed, b.Run()) }

// predates reports whether the applicant's storage may be a copy from before the
// broker last served. A run that ended before it was unfenced may have left no
// trace, and need not have. A clean mark tells by its epoch. Without one, the
// Raft store must be the one that a run used, and reach its registration.
func (a applicant) predates(old *metadata.Broker) bool {
	served := lastServed(old)
	if a.cleanEpoch != kafka.NoBrokerEpoch {
		return a.cleanEpoch < served.Epoch || a.cleanEpoch > old.Epoch
	}
	continues := func(run metadata.Run) bool {
		return run.RaftID == 0 || a.broker.RaftID == run.RaftID && a.resumedAt >= uint64(run.Epoch)
	}
	return !continues(served) && !continues(old.Run())
}

// fate is what may have become of one replica's log while its broker was away.
type fate int8

const (
	intact       fate = iota
	shortened         // it may have lost records
	inaccessible      // it may be in a failed directory
	wiped             // it may be gone altogether, or be an old copy
)

func (s *storage) fateOf(p partition) fate {
	home, known := p.Directories[s.broker]
	switch gone := known && !slices.Contains(s.directories, home) || !known && s.changed; {
	case gone && !s.failed:
		return wiped
	case gone && known:
		return inaccessible
	case s.outdated:
		return wiped
	case gone || !s.clean:
		return shortened
	}
	return intact
}

// restartReplica applies a registration to that broker's replica, which is out of the ISR.
func (s *successor) restartReplica(id int32, f fate) {
	self := []int32{id}
	if f != intact {
		s.distrust(self)
	}
	s.Offline = without(s.Offline, self)
	if f == inaccessible {
		s.Offline = append(s.Offline, id)
	}
	if f != wiped {
		return
	}
	s.Behind = append(without(s.Behind, self), id)
	s.Directories = maps.Clone(s.Directories)
	delete(s.Directories, id)
	if len(s.ISR) == 0 && len(s.ELR) == 0 && len(without(s.Candidates, self)) == 0 {
		// An empty or old log would be elected, and the others cut to match it.
		// What they hold, however old, is all that is left.
		s.Candidates, s.Behind = s.Replicas, s.Replicas
	}
}
