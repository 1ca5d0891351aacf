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
	if total, usable, err := m.fs.Usage(d.path); err == nil {
		description.TotalBytes, description.UsableBytes = total, usable
	}
	logs := m.logsIn(d)
	for _, name := range slices.SortedFunc(maps.Keys(logs), kafka.TopicPartition.Compare) {
		description.Logs = append(description.Logs, LogSize{Partition: name, Bytes: logs[name].Size()})
	}
	return description
}
