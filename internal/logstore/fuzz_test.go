package logstore

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

// closedLog has several segments, and every kind of side file.
func closedLog(t tester) (f *fixture, contents []byte) {
	f = newFixture(t, smallSegments())
	f.write(1, 6)
	_, err := f.AppendAsLeader(recordtest.Build(record.Builder{Producer: &record.Producer{ID: 8}, Transactional: true}, "aborted"), 2)
	must(t, err)
	_, err = f.AppendMarker(record.Marker{ProducerID: 8}, false, 2)
	must(t, err)
	for range 3 {
		_, err = f.AppendAsLeader(recordtest.Batch("plain"), 3)
		must(t, err)
	}
	contents = f.contents(ToEnd)
	return f.shutDown(), contents
}

// FuzzLogFiles replaces one file of a log. No index, snapshot or epoch file may
// cost a record or misdirect a read, and no segment may cause a panic.
func FuzzLogFiles(f *testing.F) {
	seed, _ := closedLog(f)
	names := seed.fileNames("")
	for i, name := range names {
		f.Add(uint8(i), i%2 == 0, seed.readFile(name))
	}
	f.Fuzz(func(t *testing.T, file uint8, clean bool, data []byte) {
		log, want := closedLog(t)
		name := names[int(file)%len(names)]
		isHint := name != metadataFileName && !strings.HasSuffix(name, logSuffix)
		log.replaceFile(name, append([]byte{}, data...))
		log.checkpoint.Clean = clean
		if err := log.tryOpen(); err != nil {
			if isHint {
				t.Fatalf("%s stops the log from opening: %v", name, err)
			}
			return
		}
		defer log.Discard()
		_, _, _ = log.OffsetForTime(1003, log.end())
		if !isHint {
			if result, err := log.Read(ReadRequest{Isolation: ToEnd, MaxBytes: 1 << 20}); err == nil {
				result.Records.Release()
			}
			return
		}
		expectBytes(t, "the log", log.contents(ToEnd), want)
		for offset := range log.end() {
			found, _ := log.fetch(ReadRequest{Offset: offset, Isolation: ToEnd, MaxBytes: 1 << 20})
			expect(t, "the first offset read", record.Batch(found).BaseOffset(), offset)
		}
	})
}

// FuzzProducerSnapshot mends the checksum, which FuzzLogFiles cannot get past.
func FuzzProducerSnapshot(f *testing.F) {
	seed, _ := closedLog(f)
	for _, name := range seed.fileNames(snapshotSuffix) {
		f.Add(seed.readFile(name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if data = bytes.Clone(data); len(data) >= 6 {
			binary.BigEndian.PutUint32(data[2:], crc32.Checksum(data[6:], crc32.MakeTable(crc32.Castagnoli)))
		}
		first, err := decodeSnapshot(kafka.Offset(1), data)
		if err != nil {
			return
		}
		second, err := decodeSnapshot(kafka.Offset(1), first.encode())
		must(t, err)
		expect(t, "the producers", second.producers.Len(), first.producers.Len())
		expect(t, "the open transactions", second.producers.OpenTransactions(), first.producers.OpenTransactions())
		expectBytes(t, "the snapshot", second.encode(), first.encode())
	})
}
