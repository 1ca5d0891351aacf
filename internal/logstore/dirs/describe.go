package dirs

import (
	"maps"
	"slices"

	"highwater/internal/kafka"
)

// Description is one log directory at one moment.
type Description struct {
	Path                    string
	Err                     error // why it has failed; nothing else is known then
	TotalBytes, UsableBytes int64 // of its volume; -1 if unknown
	Logs                    []LogSize
}

// LogSize is how much of a directory one log takes.
type LogSize struct {
	Partition kafka.TopicPartition
	Bytes     int64
	Future    bool
	OffsetLag int64 // of a future, behind the end of its log
}

// Describe lists the log directories, each with its logs in order.
func (m *Manager) Describe() []Description {
	var all []Description
	for _, d := range m.logDirs {
		all = append(all, m.describe(d))
	}
	return all
}

func (m *Manager) describe(d *directory) Description {
	description := Description{Path: d.path, Err: m.failure(d), TotalBytes: -1, UsableBytes: -1}
	if description.Err != nil {
		return description
	}
	if d.watch.Condition().Stalled == 0 {
		if total, usable, err := m.fs.Usage(d.path); err == nil {
			description.TotalBytes, description.UsableBytes = total, usable
		}
	}
	logs := maps.Collect(m.contents(d).all())
	for _, name := range slices.SortedFunc(maps.Keys(logs), kafka.TopicPartition.Compare) {
		size := LogSize{Partition: name, Bytes: logs[name].Size(), Future: m.Future(name) == logs[name]}
		if current := m.Log(name); size.Future && current != nil {
			size.OffsetLag = int64(max(current.Bounds().End.Offset-logs[name].Bounds().End.Offset, 0))
		}
		description.Logs = append(description.Logs, size)
	}
	return description
}
