package quorum

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"os"
	"slices"
)

// bbolt trusts its file. It falls back to the older meta page in silence, which
// forgets a save; it follows pointers in circles; and it overwrites whatever a
// damaged free list names. So the file's structure is checked before bbolt sees
// it. These are the places of what we read, in bbolt's format 2.
const (
	pageFlagsAt, pageCountAt, pageOverflowAt, pageHeaderSize = 8, 10, 12, 16

	metaPageSizeAt, metaRootAt, metaFreeListAt, metaPagesAt = 24, 32, 48, 56
	metaTransactionAt, metaChecksumAt, metaSize             = 64, 72, 80

	branchPage, leafPage, freeListPage = 0x01, 0x02, 0x10

	elementSize, bucketHeaderSize, bucketElement = 16, 16, 0x01
)

var native = binary.NativeEndian

// checkBoltFile returns an error unless each page is either free or in one
// place in the newest tree. The values have checksums of their own.
func checkBoltFile(file []byte) error {
	if len(file) == 0 {
		return errors.New("the file is empty") // bbolt would take it for a new one.
	}
	return contain(func() error { // A pointer may lead out of its page.
		meta, err := newestMeta(slices.Clip(file))
		if err != nil {
			return err
		}
		pageSize, pages := uint64(native.Uint32(meta[metaPageSizeAt:])), native.Uint64(meta[metaPagesAt:])
		if uint64(len(file)) < pages*pageSize {
			return fmt.Errorf("it is cut short at %d of %d bytes", len(file), pages*pageSize)
		}
		c := pageCensus{file: file, pageSize: pageSize, counted: make([]bool, pages)}
		c.counted[0], c.counted[1] = true, true
		if _, err := c.tree(native.Uint64(meta[metaRootAt:])); err != nil {
			return err
		}
		if err := c.freeList(native.Uint64(meta[metaFreeListAt:])); err != nil {
			return err
		}
		if lost := slices.Index(c.counted, false); lost >= 0 {
			return fmt.Errorf("page %d is neither used nor free", lost)
		}
		return nil
	})
}

// newestMeta tolerates damage to the other meta page if that is the older one.
func newestMeta(file []byte) ([]byte, error) {
	transaction := func(meta []byte) uint64 { return native.Uint64(meta[metaTransactionAt:]) }
	first, secondAt := file[:metaSize], os.Getpagesize()
	if isSoundMeta(first) {
		secondAt = int(native.Uint32(first[metaPageSizeAt:]))
	}
	newest, other := first, file[secondAt:secondAt+metaSize]
	if !isSoundMeta(newest) || isSoundMeta(other) && transaction(other) > transaction(newest) {
		newest, other = other, newest
	}
	if !isSoundMeta(newest) {
		return nil, errors.New("both meta pages are invalid")
	}
	asNewer := bytes.Clone(other) // The damage may be in the very number that makes it look older.
	native.PutUint64(asNewer[metaTransactionAt:], transaction(newest)+1)
	if !isSoundMeta(other) && (transaction(other) != transaction(newest)-1 || isSoundMeta(asNewer)) {
		return nil, errors.New("the meta page of the last save is invalid")
	}
	return newest, nil
}

func isSoundMeta(meta []byte) bool {
	sum := fnv.New64a()
	_, _ = sum.Write(meta[pageHeaderSize:metaChecksumAt])
	return sum.Sum64() == native.Uint64(meta[metaChecksumAt:])
}

// pageCensus counts each page of a file once.
type pageCensus struct {
	file     []byte
	pageSize uint64
	counted  []bool
}

func (c pageCensus) count(id uint64) error {
	if id >= uint64(len(c.counted)) || c.counted[id] {
		return fmt.Errorf("page %d has two uses, or does not exist", id)
	}
	c.counted[id] = true
	return nil
}

// page counts a page and those that it overflows into.
func (c pageCensus) page(id uint64) ([]byte, error) {
	if err := c.count(id); err != nil {
		return nil, err
	}
	page := c.file[id*c.pageSize:]
	if native.Uint64(page) != id {
		return nil, fmt.Errorf("page %d has a wrong header", id)
	}
	length := 1 + uint64(native.Uint32(page[pageOverflowAt:]))
	for next := id + 1; next < id+length; next++ {
		if err := c.count(next); err != nil {
			return nil, err
		}
	}
	return slices.Clip(page[:length*c.pageSize]), nil
}

func (c pageCensus) tree(id uint64) (firstKey []byte, err error) {
	page, err := c.page(id)
	if err != nil {
		return nil, err
	}
	return c.node(page)
}

func (c pageCensus) node(page []byte) (firstKey []byte, err error) {
	kind, count := native.Uint16(page[pageFlagsAt:]), int(native.Uint16(page[pageCountAt:]))
	if kind != leafPage && (kind != branchPage || count == 0) {
		return nil, errors.New("a page of the tree is neither branch nor leaf")
	}
	visit := c.leafElement
	if kind == branchPage {
		visit = c.branchElement
	}
	var previous []byte
	for i := range count {
		key, err := visit(page[pageHeaderSize+i*elementSize:])
		if err != nil {
			return nil, err
		}
		if bytes.Compare(key, previous) <= 0 {
			return nil, errors.New("a page's keys are out of order")
		}
		if previous = key; i == 0 {
			firstKey = key
		}
	}
	return firstKey, nil
}

// A branch's element is the key's distance and size, and the child's page.
func (c pageCensus) branchElement(element []byte) (key []byte, err error) {
	key = element[native.Uint32(element):][:native.Uint32(element[4:])]
	below, err := c.tree(native.Uint64(element[8:]))
	if err == nil && !bytes.Equal(key, below) {
		err = errors.New("a branch's key is not its child's first")
	}
	return key, err
}

// A leaf's element is flags, the key's distance and size, and the value's size.
func (c pageCensus) leafElement(element []byte) (key []byte, err error) {
	data, keySize := element[native.Uint32(element[4:]):], native.Uint32(element[8:])
	key, value := data[:keySize], slices.Clip(data[keySize:][:native.Uint32(element[12:])])
	switch {
	case native.Uint32(element)&bucketElement == 0:
	case native.Uint64(value) == 0: // The bucket's only page is within the value.
		if native.Uint16(value[bucketHeaderSize+pageFlagsAt:]) != leafPage {
			return nil, errors.New("a small bucket is not a leaf")
		}
		_, err = c.node(value[bucketHeaderSize:])
	default:
		_, err = c.tree(native.Uint64(value))
	}
	return key, err
}

func (c pageCensus) freeList(id uint64) error {
	page, err := c.page(id)
	if err != nil {
		return err
	}
	if native.Uint16(page[pageFlagsAt:]) != freeListPage {
		return fmt.Errorf("page %d is not the free list", id)
	}
	count, ids := uint64(native.Uint16(page[pageCountAt:])), page[pageHeaderSize:]
	if count == math.MaxUint16 { // The true count comes first.
		count, ids = native.Uint64(ids), ids[8:]
	}
	for i := range count {
		if err := c.count(native.Uint64(ids[8*i:])); err != nil {
			return err
		}
	}
	return nil
}
