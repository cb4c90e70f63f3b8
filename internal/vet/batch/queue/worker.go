package queue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"cordon/internal/source/cache"
	"cordon/internal/vet/batch"
)

type worker struct {
	river.WorkerDefaults[analyzeArgs]
	*Queue
	batch.Analyzer
}

// Work takes jobs, parallel at a time, until ctx ends. It hands back those that it has not finished.
func (q *Queue) Work(ctx context.Context, analyzer batch.Analyzer, parallel int) error {
	if err := analyzer.Ready(ctx); err != nil {
		return err
	}
	id, workers := rand.Text(), river.NewWorkers()
	river.AddWorker(workers, &worker{Queue: q, Analyzer: analyzer})
	client, err := q.client(river.Config{ID: id, Workers: workers, JobTimeout: -1, Queues: map[string]river.QueueConfig{queueName: {MaxWorkers: parallel}}})
	if err != nil {
		return err
	}
	report := func() error {
		_, err := q.pool.Exec(ctx, `INSERT INTO cordon_worker_v1 VALUES ($1, now()) ON CONFLICT (id) DO UPDATE SET seen = now()`, id)
		return err
	}
	if err := errors.Join(report(), client.Start(context.WithoutCancel(ctx))); err != nil {
		return err
	}
	q.notice(fmt.Sprintf("waiting for jobs, %d at a time", parallel))
	for away := false; ctx.Err() == nil; {
		err := errors.Join(report(), q.rescue(ctx))
		if err != nil && !away && ctx.Err() == nil {
			q.notice("the queue does not answer; trying on: " + err.Error())
		}
		away = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(beat):
		}
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	err = client.StopAndCancel(leaving)
	_, _ = q.pool.Exec(leaving, `DELETE FROM cordon_worker_v1 WHERE id = $1`, id)
	return err
}

// Work implements river.Worker.
func (w *worker) Work(ctx context.Context, job *river.Job[analyzeArgs]) error {
	// The cache clears away a scratch folder that a killed worker left.
	store, err := cache.Open(w.CacheDir)
	if err != nil {
		return err
	}
	defer store.Close()
	scratch, err := store.Scratch()
	if err != nil {
		return err
	}
	name, dir := job.Args.Folder(), filepath.Join(string(scratch), "run")
	w.notice("started " + name)
	row := w.Analyze(ctx, job.Args.Job, dir)
	if ctx.Err() != nil {
		return river.JobSnooze(0)
	}
	var files []byte
	if !row.Unchanged && row.Verdict != batch.Failed {
		if files, err = pack(dir); err != nil {
			row, files = batch.Failure(job.Args.Job, err.Error()), nil
		}
	}
	result, _ := json.Marshal(row)
	// With no database, River could not note a failure either, and the job would stay running for good.
	for refusals, told := 0, false; ; {
		if err = w.complete(ctx, job, result, files); err == nil {
			w.notice("finished " + name)
			return nil
		}
		if w.pool.Ping(ctx) == nil {
			refusals++
		} else if !told {
			told = true
			w.notice("holding the result of " + name + " until the queue answers")
		}
		if refusals == maxAttempts {
			return err
		}
		select {
		case <-ctx.Done():
			return river.JobSnooze(0)
		case <-time.After(beat):
		}
	}
}

// complete stores a job's result, unless another worker was first.
func (w *worker) complete(ctx context.Context, job *river.Job[analyzeArgs], result, files []byte) error {
	return pgx.BeginFunc(ctx, w.pool, func(tx pgx.Tx) error {
		filled, err := tx.Exec(ctx, `UPDATE cordon_task_v1 SET result = $2, files = $3 WHERE job_id = $1 AND result IS NULL`, job.ID, result, files)
		if err == nil && filled.RowsAffected() == 1 {
			_, err = river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
		}
		return err
	})
}
