package cleaner

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"highwater/internal/kafka"
)

// keyMap maps keys to their latest offsets, within one fixed buffer. It holds
// whole keys, so two that hash alike are never confused.
//
// Entries grow from the buffer's start: an offset of 8 bytes, a varint length
// and the key. The table, with linear probing, lies at its end, and is rebuilt
// from the entries when it grows. So a small job touches few pages.
type keyMap struct {
	buffer     []byte
	loadFactor float64
	hash       func([]byte) uint64

	table    []byte // slots: 0 if free, else tag bits from the hash and the entry's place plus 1
	used     int    // bytes of entries
	count    int
	capacity int // how many entries the table may take
}

const (
	slotSize     = 8
	offsetSize   = 8
	placeBits    = 40
	placeMask    = 1<<placeBits - 1
	initialSlots = 1024
	growthFactor = 4
)

func newKeyMap(buffer []byte, loadFactor float64) *keyMap {
	seed := maphash.MakeSeed()
	return &keyMap{buffer: buffer, loadFactor: loadFactor, hash: func(key []byte) uint64 { return maphash.Bytes(seed, key) }}
}

// get returns the offset that was last put for key, or NoOffset.
func (m *keyMap) get(key []byte) kafka.Offset {
	if _, place := m.find(key, m.hash(key)); place >= 0 {
		return kafka.Offset(binary.LittleEndian.Uint64(m.buffer[place:]))
	}
	return kafka.NoOffset
}

// put reports false if key is new and there is no room for it.
func (m *keyMap) put(key []byte, offset kafka.Offset) bool {
	hash := m.hash(key)
	slot, place := m.find(key, hash)
	if place >= 0 {
		binary.LittleEndian.PutUint64(m.buffer[place:], uint64(offset))
		return true
	}
	room := offsetSize + binary.MaxVarintLen32 + len(key)
	if m.count == m.capacity {
		if !m.grow(room) {
			return false
		}
		slot = m.freeSlot(hash)
	}
	if m.used+room > len(m.buffer)-len(m.table) {
		return false
	}
	entries := binary.LittleEndian.AppendUint64(m.buffer[:m.used], uint64(offset))
	entries = append(binary.AppendUvarint(entries, uint64(len(key))), key...)
	m.fill(slot, hash, m.used)
	m.used = len(entries)
	m.count++
	return true
}

// utilization returns the share of the buffer in use.
func (m *keyMap) utilization() float64 { return float64(m.used+len(m.table)) / float64(len(m.buffer)) }

// find returns key's slot and the place of its entry, or else a free slot and -1.
func (m *keyMap) find(key []byte, hash uint64) (slot, place int) {
	if len(m.table) == 0 {
		return 0, -1
	}
	for slot = m.home(hash); m.load(slot) != 0; slot = m.after(slot) {
		if stored := m.load(slot); stored&^placeMask == hash<<placeBits {
			place = int(stored&placeMask) - 1
			if other, _ := m.keyAt(place); bytes.Equal(other, key) {
				return slot, place
			}
		}
	}
	return slot, -1
}

// grow enlarges the table for one more entry of the given size. It stops at
// the size with which table and entries will be full together.
func (m *keyMap) grow(entrySize int) bool {
	entryBytes := m.used + entrySize
	bytesPerSlot := slotSize + m.loadFactor*float64(entryBytes)/float64(m.count+1)
	slots := min(
		max(growthFactor*len(m.table)/slotSize, initialSlots),
		max(int(float64(len(m.buffer))/bytesPerSlot), 2),
		(len(m.buffer)-entryBytes)/slotSize,
	)
	// A free slot ends every probe. Small steps would not repay the rebuilding.
	capacity := min(max(int(float64(slots)*m.loadFactor), 1), slots-1)
	if capacity <= m.count+m.count/8 {
		return false
	}
	m.table, m.capacity = m.buffer[len(m.buffer)-slots*slotSize:], capacity
	clear(m.table)
	for place := 0; place < m.used; {
		key, next := m.keyAt(place)
		hash := m.hash(key)
		m.fill(m.freeSlot(hash), hash, place)
		place = next
	}
	return true
}

func (m *keyMap) keyAt(place int) (key []byte, next int) {
	length, n := binary.Uvarint(m.buffer[place+offsetSize:])
	start := place + offsetSize + n
	return m.buffer[start : start+int(length)], start + int(length)
}

func (m *keyMap) freeSlot(hash uint64) int {
	slot := m.home(hash)
	for m.load(slot) != 0 {
		slot = m.after(slot)
	}
	return slot
}

// home takes the hash's high bits, and the tag its low ones.
func (m *keyMap) home(hash uint64) int {
	slot, _ := bits.Mul64(hash, uint64(len(m.table)/slotSize))
	return int(slot)
}

func (m *keyMap) after(slot int) int {
	if (slot+1)*slotSize == len(m.table) {
		return 0
	}
	return slot + 1
}

func (m *keyMap) load(slot int) uint64 { return binary.LittleEndian.Uint64(m.table[slot*slotSize:]) }

func (m *keyMap) fill(slot int, hash uint64, place int) {
	binary.LittleEndian.PutUint64(m.table[slot*slotSize:], hash<<placeBits|uint64(place+1))
}
