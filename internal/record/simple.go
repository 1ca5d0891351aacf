package record

import "highwater/internal/kafka"

// This is the produce path's shortcut, and the broker's hottest loop. It leaves
// numbers folded, as varints store them: n is 2n, and -n is 2n-1.

const (
	foldedNull = 1
	// nowhere is a position beyond any window, and stays so when lengths are added.
	nowhere = 1 << 31
)

// passSimple passes records, the first of which must have the given index, for
// as long as they are well-formed and allowed, have short numbers, and are in
// the window whole. It returns their greatest timestamp. The record at which it
// stops is left for next, which knows what errors to give.
func (s *scanner) passSimple(index int, allowed timeRange, needsKey bool) (maxTimestamp int64) {
	maxTimestamp = kafka.NoTimestamp
	w, start := s.window, uint(s.at)
	count := index + int(s.left)
	for ; index < count; index++ {
		length, at := shortVarint(w, start)
		end := at + length>>1
		timestampDelta, at := shortVarint(w, at+1)
		timestamp := s.baseTimestamp + unfold(timestampDelta)
		offsetDelta, at := shortVarint(w, at)
		keyLength, at := shortVarint(w, at)
		if length&1 != 0 || offsetDelta != 2*uint(index) || !allowed.has(timestamp) || needsKey && keyLength == foldedNull {
			break
		}
		at = pastField(keyLength, at)
		at = pastField(shortVarint(w, at)) // value
		if at < uint(len(w)) && w[at] == 0 {
			at++
		} else {
			at = pastHeaders(w, at)
		}
		if at != end || end > uint(len(w)) {
			break
		}
		// From end rather than at, so that the processor can start on the next
		// record before it has finished this one.
		start, maxTimestamp = end, max(maxTimestamp, timestamp)
	}
	s.at, s.left = int(start), int32(count-index)
	return maxTimestamp
}

func pastHeaders(w []byte, at uint) uint {
	count, at := shortVarint(w, at)
	if count&1 != 0 {
		return nowhere
	}
	for ; count > 0; count -= 2 {
		if at >= uint(len(w)) {
			return nowhere
		}
		keyLength, key := shortVarint(w, at)
		if keyLength == foldedNull {
			return nowhere
		}
		at = pastField(shortVarint(w, pastField(keyLength, key)))
	}
	return at
}

// pastField returns where the bytes that start at a position end.
func pastField(foldedLength, at uint) uint {
	if foldedLength&1 != 0 && foldedLength != foldedNull {
		return nowhere
	}
	return at + foldedLength>>1
}

// shortVarint reads a number of one byte or two, as nearly all are. If there is
// none at that position, next is nowhere.
func shortVarint(b []byte, at uint) (folded, next uint) {
	if at < uint(len(b)) {
		if folded, next = uint(b[at]), at+1; folded < 0x80 {
			return folded, next
		}
		if next < uint(len(b)) && b[next] < 0x80 {
			return folded&0x7f | uint(b[next])<<7, next + 1
		}
	}
	return 0, nowhere
}

func unfold(folded uint) int64 { return int64(folded>>1) ^ -int64(folded&1) }
