package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Reading waits while this much is not yet acknowledged.
const maxPendingLines, maxPendingBytes = 10_000, 16 << 20

var errTooLong = errors.New("it is larger than the topic takes; raise max.message.bytes with `broker topic alter`")

type inputLine struct {
	text []byte
	err  error
}

// readLines yields lines without their endings, until the input ends or fails.
// A read cannot be interrupted, so one that outlasts ctx ends with the process.
func readLines(ctx context.Context, in io.Reader, maxLine int) <-chan inputLine {
	lines := make(chan inputLine)
	go func() {
		reader := bufio.NewReaderSize(in, 64<<10)
		for {
			text, err := readLine(reader, maxLine)
			last := errors.Is(err, io.EOF)
			if last {
				err = nil
			}
			if !last || len(text) > 0 {
				select {
				case lines <- inputLine{text, err}:
				case <-ctx.Done():
					return
				}
			}
			if last || err != nil {
				close(lines)
				return
			}
		}
	}()
	return lines
}

func readLine(reader *bufio.Reader, maxLine int) (line []byte, err error) {
	for {
		part, err := reader.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case err == nil:
			return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return line, err
		case len(line) > maxLine:
			return nil, errTooLong
		}
	}
}

// sender produces lines, and learns their fates in their order.
type sender struct {
	*producer
	client *kgo.Client
	typed  bool // A person is typing, for whom Ctrl-C is a way to finish.

	lineNumber, read, acknowledged int // Blank lines of JSON are not counted as read.
	pending                        []pendingLine
	pendingBytes                   int
	stopped                        error // Why no more is read.
	failed                         error // Of the earliest line that was sent in vain.
}

type pendingLine struct {
	number, size int
	deadline     time.Time
	fate         chan error
}

// sendAll returns nil if the input ended and all of it was acknowledged. After
// a failure it still waits for what was sent, so that the count is right.
func (s *sender) sendAll(ctx context.Context, lines <-chan inputLine) error {
	clock := time.NewTicker(retryPause)
	defer clock.Stop()
	interrupt := ctx.Done()
	for lines != nil || len(s.pending) > 0 {
		var fate chan error
		if len(s.pending) > 0 {
			fate = s.pending[0].fate
		}
		input := lines
		if len(s.pending) >= maxPendingLines || s.pendingBytes >= maxPendingBytes {
			input = nil
		}
		select {
		case line, more := <-input:
			if !more {
				lines = nil
			} else if err := s.send(line); err != nil {
				s.stopped = fmt.Errorf("line %d was not sent: %w", s.lineNumber, err)
			}
		case err := <-fate:
			s.settle(err)
		case <-clock.C:
			s.expire()
		case <-interrupt:
			if lines != nil && !s.typed {
				s.stopped = errInterrupted
			}
			interrupt, lines = nil, nil
			for i := range s.pending {
				s.pending[i].deadline = time.Now().Add(nodeTimeout)
			}
		}
		if s.stopped != nil || s.failed != nil {
			lines = nil
		}
	}
	return cmp.Or(s.failed, s.stopped)
}

func (s *sender) send(line inputLine) error {
	if s.lineNumber++; line.err == nil && s.isBlank(line.text) {
		return nil
	}
	if s.read++; line.err != nil {
		return line.err
	}
	r, err := s.record(line.text)
	if err != nil {
		return err
	}
	fate := make(chan error, 1)
	s.pending = append(s.pending, pendingLine{s.lineNumber, len(line.text), time.Now().Add(s.timeout), fate})
	s.pendingBytes += len(line.text)
	s.client.TryProduce(context.Background(), r, func(_ *kgo.Record, err error) { fate <- err })
	return nil
}

// expire gives up on overdue lines. The client itself retries for ever.
func (s *sender) expire() {
	for now := time.Now(); len(s.pending) > 0 && now.After(s.pending[0].deadline); {
		select {
		case err := <-s.pending[0].fate:
			s.settle(err)
		default:
			s.settle(fmt.Errorf("no answer came in time, though it may be stored; see `broker explain %s`, or raise --timeout", s.topic.name))
		}
	}
}

// settle records the fate of the oldest pending line.
func (s *sender) settle(err error) {
	line := s.pending[0]
	s.pending, s.pendingBytes = s.pending[1:], s.pendingBytes-line.size
	switch {
	case err == nil:
		s.acknowledged++
		return
	case errors.Is(err, kerr.MessageTooLarge):
		err = errTooLong
	case errors.Is(err, kerr.InvalidRecord):
		err = fmt.Errorf("the broker refused it (%w); a compacted topic needs keys, see --key-separator", bareCode{kerr.InvalidRecord})
	}
	if s.failed == nil {
		s.failed = fmt.Errorf("line %d was not acknowledged: %w", line.number, err)
	}
}
