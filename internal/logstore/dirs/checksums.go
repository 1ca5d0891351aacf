package dirs

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// Checkpoints are Kafka's, and have no checksums: a flipped digit makes another
// valid file. So the clean mark vouches for all of them, and this file at all
// times for the log starts, where a wrong number would delete records. It is
// sealed, and written first, so its line has two checksums: of the checkpoint
// that is there, and of the one to come.
const (
	startsChecksumFile    = "highwater-log-start-checksums"
	startsChecksumVersion = 0
	startsChecksumLine    = "%08x %08x"
)

func (o offsets) checksum() uint32 {
	return crc32.Checksum(o.encode(), crc32.MakeTable(crc32.Castagnoli))
}

// vouchForStarts needs d.writing, and the stored checkpoint to be durable.
func (m *Manager) vouchForStarts(d *directory, next offsets) error {
	line := fmt.Sprintf(startsChecksumLine, d.stored[logStarts].checksum(), next.checksum())
	return vfs.ReplaceFile(m.fs, d.join(startsChecksumFile), format.Seal(startsChecksumVersion, line))
}

// vouchedStarts returns no checksum if the file is missing or damaged.
func (m *Manager) vouchedStarts(d *directory) ([]uint32, error) {
	data, err := vfs.ReadFile(m.fs, d.join(startsChecksumFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, d.broken("cannot be read: %w", err)
	}
	line, err := format.Unseal(startsChecksumVersion, data)
	if errors.Is(err, format.ErrUnknownVersion) {
		return nil, d.refuse("holds a %s that %w", startsChecksumFile, err)
	}
	sums := make([]uint32, 2)
	read, _ := fmt.Sscanf(line, startsChecksumLine, &sums[0], &sums[1])
	return sums[:read], nil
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
	vouched, err := m.vouchedStarts(d)
	if err != nil {
		return err
	}
	for _, file := range allCheckpoints {
		sum := d.stored[file].checksum()
		marked, isMarked := d.cleanMark.checksums[file]
		sound := !isMarked || sum == marked
		if file == logStarts {
			sound = isMarked && sum == marked || slices.Contains(vouched, sum)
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
