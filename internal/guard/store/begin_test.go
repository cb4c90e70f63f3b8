package store

import (
	"fmt"
	"sync"
	"testing"
)

func TestEntriesThatBeginTogetherKeepTheirOwnRows(t *testing.T) {
	s := open(t, t.TempDir())
	var calls sync.WaitGroup
	for i := range 200 {
		calls.Go(func() {
			e := Entry{Ref: fmt.Sprint(i)}
			_, err := s.Begin(&e)
			rows, _ := s.Entries(Query{After: e.ID - 1, Before: e.ID + 1})
			if err != nil || len(rows) != 1 || rows[0].Ref != e.Ref {
				t.Errorf("%s has the rows %+v, %v", e.Ref, rows, err)
			}
		})
	}
	calls.Wait()
}
