package interop

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"
)

type franzLoop struct {
	spec    loopSpec
	session *kgo.GroupTransactSession
}

func (f franz) openLoop(ctx context.Context, spec loopSpec) (loop, error) {
	session, err := kgo.NewGroupTransactSession(f.options(
		kgo.TransactionalID(spec.Name), kgo.ConsumerGroup(spec.Name), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.SessionTimeout(millis(spec.SessionMs)), kgo.HeartbeatInterval(millis(spec.HeartbeatMs)),
		kgo.FetchMaxWait(millis(spec.HeartbeatMs)), kgo.MetadataMinAge(millis(spec.HeartbeatMs)))...)
	if err != nil {
		return nil, err
	}
	if _, _, err := session.Client().ProducerID(ctx); err != nil {
		session.Close()
		return nil, err
	}
	session.Client().AddConsumeTopics(spec.Input)
	return franzLoop{spec, session}, nil
}

func (l franzLoop) transform(ctx context.Context, label string) (int, error) {
	briefly, cancel := context.WithTimeout(ctx, millis(l.spec.HeartbeatMs))
	defer cancel()
	fetches := l.session.PollRecords(briefly, l.spec.Batch)
	if err := fetches.Err(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return 0, err
	}
	var output []*kgo.Record
	fetches.EachRecord(func(r *kgo.Record) {
		output = append(output, &kgo.Record{Topic: l.spec.Output, Partition: r.Partition, Value: transformed(r.Value, label)})
	})
	if len(output) == 0 {
		return 0, nil
	}
	if err := l.session.Begin(); err != nil {
		return 0, err
	}
	return len(output), l.session.ProduceSync(ctx, output...).FirstErr()
}

func (l franzLoop) commit(ctx context.Context) error {
	done, err := l.session.End(ctx, kgo.TryCommit)
	if err == nil && !done {
		err = errors.New("the session chose to abort")
	}
	return err
}

func (l franzLoop) abort(ctx context.Context) error {
	_, err := l.session.End(ctx, kgo.TryAbort)
	return err
}

func (l franzLoop) close(context.Context) error {
	l.session.Close()
	return nil
}
