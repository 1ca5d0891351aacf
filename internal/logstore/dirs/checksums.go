package dirs

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// Checkpoints are Kafka's, and have no checksums: a flipped digit makes another
// valid file. So the clean mark vouches for all of them, and this file at all
// times for the log starts, where a wrong number would delete records.
const startsChecksumFile = "highwater-log-start-checksums"

// startsChecksums is that file. It is written first, so it covers both the
// checkpoint that is there and the one to come.
type startsChecksums struct {
	Version  int      `json:"version"`
	Accepted []uint32 `json:"accepted"`
}

const startsChecksumsVersion = 1

func (o offsets) checksum() uint32 {
	return crc32.Checksum(o.encode(), crc32.MakeTable(crc32.Castagnoli))
}

// vouchForStarts needs d.writing, and the stored checkpoint to be durable.
func (m *Manager) vouchForStarts(d *directory, next offsets) error {
	data, err := json.Marshal(startsChecksums{startsChecksumsVersion, []uint32{d.stored[logStarts].checksum(), next.checksum()}})
	if err != nil {
		return err
	}
	return vfs.ReplaceFile(m.fs, d.join(startsChecksumFile), data)
}

func (d *directory) checkpointChecksums() map[checkpointFile]uint32 {
	d.writing.Lock()
	defer d.writing.Unlock()
	sums := map[checkpointFile]uint32{}
	for _, file := range allCheckpoints {
		sums[file] = d.stored[file].checksum()
	}
	return sums
}

// dropAlteredCheckpoints makes those that fail their checksums count as absent.
func (m *Manager) dropAlteredCheckpoints(d *directory) error {
	var starts startsChecksums
	if len(d.stored[logStarts]) > 0 {
		data, err := vfs.ReadFile(m.fs, d.join(startsChecksumFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return d.broken("cannot be read: %w", err)
		}
		if json.Unmarshal(data, &starts) != nil || starts.Version != startsChecksumsVersion {
			starts.Accepted = nil
		}
	}
	for _, file := range allCheckpoints {
		sum := d.stored[file].checksum()
		marked, isMarked := d.cleanMark.checksums[file]
		sound := !isMarked || sum == marked
		if file == logStarts {
			sound = isMarked && sum == marked || slices.Contains(starts.Accepted, sum)
		}
		if sound {
			continue
		}
		if len(d.stored[file]) > 0 {
			m.logger.Warn("ignoring a file that fails its checksum", zap.String("path", d.join(string(file))))
			d.stored[file] = nil
		}
		if file == recoveryPoints {
			d.cleanMark.brokerEpoch = kafka.NoBrokerEpoch // Nothing would show a missing or shortened log.
		}
	}
	return nil
}
