package replicamanager

import (
	"maps"
	"slices"
	"sync"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/wait"
)

// fitness is what keeps this broker's replicas from being relied on, besides
// the damage that each log knows itself. Nothing here waits for a disk.
type fitness struct {
	news wait.Signal // hastens the next heartbeat

	mu          sync.Mutex
	directories map[string]metadata.Unfitness
	// rebuilding replicas count as damaged until their repair has ended.
	rebuilding map[kafka.TopicPartition]bool
	// homeless replicas, by their topics' ids, wait for a directory to take their logs.
	homeless map[kafka.TopicPartition]kafka.UUID
	// arriving replicas take no writes until their moves to these directories have ended.
	arriving map[kafka.TopicPartition]string
	// allFit is the last look that found every replica fit, and known to be.
	allFit fitnessLook
}

// fitnessLook is what a look at all the replicas depends on, while nothing ails any.
type fitnessLook struct {
	image *metadata.Image
	logs  dirs.Stamp
}

func newFitness() *fitness {
	return &fitness{
		news: wait.NewSignal(), directories: map[string]metadata.Unfitness{},
		rebuilding: map[kafka.TopicPartition]bool{}, homeless: map[kafka.TopicPartition]kafka.UUID{},
		arriving: map[kafka.TopicPartition]string{},
	}
}

func (f *fitness) announce() { f.news.Raise() }

func (f *fitness) setRebuilding(name kafka.TopicPartition, rebuilding bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if rebuilding {
		f.rebuilding[name] = true
	} else {
		delete(f.rebuilding, name)
		f.announce()
	}
}

// setHomeless takes a zero topic id for a replica that waits no more.
func (f *fitness) setHomeless(name kafka.TopicPartition, topic kafka.UUID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if topic.IsZero() {
		delete(f.homeless, name)
	} else {
		f.homeless[name] = topic
		f.announce()
	}
}

// arrive runs the step that ends a replica's move to dir.
func (f *fitness) arrive(name kafka.TopicPartition, dir string, step func()) {
	f.mu.Lock()
	f.arriving[name] = dir
	f.mu.Unlock()
	step()
	f.mu.Lock()
	delete(f.arriving, name)
	f.mu.Unlock()
}

func (f *fitness) repairsUnderWay() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.rebuilding)
}

// markDirectory says that every replica in a log directory is unfit for a
// reason, or is so no longer. The controller then prefers other replicas, where
// there are any. It never blocks.
func (m *Manager) markDirectory(dir string, reason metadata.Unfitness, unfit bool) {
	f := m.fitness
	f.mu.Lock()
	defer f.mu.Unlock()
	next := f.directories[dir] &^ reason
	if unfit {
		next |= reason
	}
	if next != f.directories[dir] {
		f.directories[dir] = next
		f.announce()
	}
}

// FitnessNews delivers when FitnessReports may have something new.
func (m *Manager) FitnessNews() <-chan struct{} { return m.fitness.news }

// FitnessReports lists the replicas that image is wrong about. It keeps no
// queue, so a report that is lost or overtaken is simply made again.
func (m *Manager) FitnessReports(image *metadata.Image) (reports []peer.FitnessReport) {
	f, self := m.fitness, m.settings.NodeID
	f.mu.Lock()
	directories, rebuilding, homeless := maps.Clone(f.directories), maps.Clone(f.rebuilding), maps.Clone(f.homeless)
	arriving, allFit := maps.Clone(f.arriving), f.allFit
	f.mu.Unlock()
	var anywhere metadata.Unfitness // A replica without a log may be waiting for any directory.
	for _, unfitness := range directories {
		anywhere |= unfitness
	}
	look, ailing := fitnessLook{image, m.Dirs.Stamp()}, anywhere != 0 || len(rebuilding)+len(homeless) > 0
	if !ailing && look.image == allFit.image && look.logs.Equal(allFit.logs) {
		return nil
	}
	for name, topic := range homeless {
		if state := image.TopicByID(topic).Partition(name.Partition); state != nil && state.Unfit[self] != anywhere {
			reports = append(reports, peer.FitnessReport{Topic: topic, Partition: name.Partition, Unfitness: uint8(anywhere)})
		}
	}
	for name, log := range m.Dirs.Logs() {
		state := image.TopicByID(log.TopicID()).Partition(name.Partition)
		if state == nil || !slices.Contains(state.Replicas, self) || homeless[name] == log.TopicID() {
			continue
		}
		var unfitness metadata.Unfitness
		if anywhere != 0 {
			home, _ := m.Dirs.Home(name)
			unfitness = directories[home] | directories[arriving[name]]&metadata.DiskHung
			if kafka.IsInternalTopic(name.Topic) && !m.Dirs.ConditionOf(log).Exhausted {
				unfitness &^= metadata.DiskFull // It writes into the reserve.
			}
		}
		if rebuilding[name] || len(log.Damage()) > 0 {
			unfitness |= metadata.Damaged
		}
		ailing = ailing || unfitness != 0
		if unfitness != state.Unfit[self] {
			reports = append(reports, peer.FitnessReport{Topic: log.TopicID(), Partition: name.Partition, Unfitness: uint8(unfitness)})
		}
	}
	if !ailing && len(reports) == 0 {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.allFit = look
	}
	return reports
}
