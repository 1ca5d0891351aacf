package bufpool

import "testing"

func TestRecycledBuffersFitEveryLengthOfTheirClass(t *testing.T) {
	for shift := range maxShift + 2 {
		for _, extra := range []int{-1, 0, 1, headroom, headroom + 1} {
			length := 1<<shift + extra
			buffer := Get(length)
			if len(buffer.B) != length {
				t.Fatalf("Get(%d) has length %d", length, len(buffer.B))
			}
			buffer.B = append(buffer.B, make([]byte, 700)...)
			buffer.Release()
		}
	}
}
