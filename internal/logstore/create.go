package logstore

import (
	"io/fs"

	"highwater/internal/kafka"
	"highwater/internal/topicconfig"
)

// Create makes an empty log in a new directory. It syncs nothing: until the
// first sync, a power cut may leave no directory or an incomplete one.
func Create(env Env, path string, id kafka.UUID, cfg *topicconfig.Config) (*Log, error) {
	l := newLog(env, path, cfg)
	l.topicID = id
	l.configured.Store(true)
	l.segments = []*segment{l.newSegment(0)}
	l.startEmpty()
	if err := l.create(); err != nil {
		return nil, l.storageError(err)
	}
	return l, nil
}

func (l *Log) create() error {
	if err := l.env.FS.MkdirAll(l.path); err != nil {
		return err
	}
	// What a failed attempt left behind can be overwritten; records cannot.
	listed, err := l.list()
	if err != nil {
		return err
	}
	if listed.hasRecords || len(listed.bases) > 0 && listed.bases[len(listed.bases)-1] > 0 {
		return fs.ErrExist
	}
	l.enteredAfter = l.env.Parent.syncsBegun()
	s := l.active()
	s.offsets.unmade.Store(true)
	s.times.unmade.Store(true)
	if err := writeFile(l.env.FS, s.data.path, nil); err != nil {
		return err
	}
	return writeFile(l.env.FS, l.pathOf(metadataFileName), []byte(metadataPrefix+l.topicID.String()))
}
