package peer

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"highwater/internal/watch"
)

func TestControllerClientWaitsUntilAControllerIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, controller := &servers{respond: echo}, watch.New(Endpoint{})
		client := NewControllerClient(s.dial, "test", controller)
		defer client.Close()
		time.AfterFunc(time.Minute, func() { controller.Store(nodeB) })

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := client.Do(ctx, say("early")); !notSent(err) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("without a controller: %v", err)
		}
		if reply, err := client.Do(t.Context(), say("patient")); err != nil || string(reply.(*Private).Body) != "b:9093 patient" {
			t.Errorf("got %+v, %v", reply, err)
		}
	})
}

func TestControllerClientGivesUpOnlyWhenAnotherNodeTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, controller := &servers{respond: echo}, watch.New(nodeA)
		client := NewControllerClient(s.dial, "test", controller)
		defer client.Close()
		outcome := make(chan error, 1)
		go func() {
			_, err := client.Do(t.Context(), say("quiet"))
			outcome <- err
		}()
		for _, next := range []Endpoint{{}, nodeA, nodeB} {
			synctest.Wait()
			if len(outcome) > 0 {
				t.Fatalf("gave up early: %v", <-outcome)
			}
			controller.Store(next)
		}
		if err := <-outcome; err == nil || notSent(err) {
			t.Errorf("got %v, though the old controller may have acted", err)
		}
		s.expectDials(t, nodeA)
	})
}
