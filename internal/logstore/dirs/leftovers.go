package dirs

import (
	"errors"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// foundFuture is a future log that a start has found.
type foundFuture struct {
	name string
	tp   kafka.TopicPartition
	id   kafka.UUID
}

// identifyFuture looks among the checkpoints for a topic that the name cuts short.
func (d *directory) identifyFuture(name string) foundFuture {
	tp, id, _ := parseTaggedName(name, futureSuffix)
	for listed := range d.stored[recoveryPoints] {
		if listed.Partition == tp.Partition && isFutureID(id, listed) {
			tp = listed
		}
	}
	return foundFuture{name: name, tp: tp, id: id}
}

func (m *Manager) wasFound(tp kafka.TopicPartition) bool {
	return slices.ContainsFunc(m.logDirs, func(d *directory) bool { return slices.Contains(d.found, tp) })
}

// finishPromotions completes those that a crash cut short after their first rename.
func (m *Manager) finishPromotions(d *directory) {
	d.foundFutures = slices.DeleteFunc(d.foundFutures, func(name string) bool {
		f := d.identifyFuture(name)
		decidedIn := func(source *directory) bool {
			return slices.Contains(source.trash, source.join(taggedName(f.tp, f.id, deleteSuffix)))
		}
		if !slices.ContainsFunc(m.logDirs, decidedIn) || !isFutureID(f.id, f.tp) || m.wasFound(f.tp) {
			return false
		}
		if decidedIn(d) && m.voidCheckpoints(d, f.tp) != nil || m.rename(d, name, f.tp.String()) != nil {
			return false
		}
		d.found = append(d.found, f.tp)
		return true
	})
}

// loadFuture runs once the current logs are loaded. Only a future with a log to
// copy is opened. One without may be all that is left of it, and is kept.
func (m *Manager) loadFuture(d *directory, f foundFuture) error {
	source, current := m.find(f.tp)
	switch {
	case current == nil && m.Incomplete():
		return nil
	case current == nil || !isFutureID(f.id, f.tp):
		return m.setAside(d, f.tp, f.name)
	case source == d || m.Future(f.tp) != nil:
		return m.moveToTrash(d, f.tp, f.name)
	}
	// An unlisted one was not opened by the run that left the clean mark.
	_, listed := d.stored[recoveryPoints][f.tp]
	log, err := m.open(d, f.tp, f.name, d.cleanMark.present && listed)
	_, damaged := errors.AsType[*logstore.DamageError](err)
	switch {
	case damaged || errors.Is(err, logstore.ErrIncomplete):
		m.logger.Warn("giving up the move of a log", zap.String("path", d.join(f.name)), zap.Error(err))
	case err != nil:
		return err
	case log.TopicID() != current.TopicID():
		log.Discard()
	default:
		m.enterFuture(d, f.tp, &future{log: log, id: f.id, resumeCleaning: current.PauseCleaning()})
		return nil
	}
	return m.moveToTrash(d, f.tp, f.name)
}
