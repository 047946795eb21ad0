// The peer's side of `assent-bench lease`: etcd's own client and mutex, a key to a client. Its argument
// is etcd's address. Each input line "CLIENTS MILLISECONDS" is a round, answered by a line
// "OPERATIONS PER_SECOND P50_US P99_US".
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"sort"
	"time"

	"go.etcd.io/etcd/clientv3"
	"go.etcd.io/etcd/clientv3/concurrency"
)

const mostClients = 64

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func runClient(mutex *concurrency.Mutex, stop time.Time, results chan<- []float64) {
	var latencies []float64
	for start := time.Now(); start.Before(stop); start = time.Now() {
		check(mutex.Lock(context.Background()))
		check(mutex.Unlock(context.Background()))
		latencies = append(latencies, float64(time.Since(start))/float64(time.Microsecond))
	}
	results <- latencies
}

func round(mutexes []*concurrency.Mutex, length time.Duration) {
	start := time.Now()
	results := make(chan []float64)
	for _, mutex := range mutexes {
		go runClient(mutex, start.Add(length), results)
	}
	var all []float64
	for range mutexes {
		all = append(all, <-results...)
	}
	seconds := time.Since(start).Seconds()
	sort.Float64s(all)
	last := len(all) - 1
	fmt.Printf("%d %f %f %f\n", len(all), float64(len(all))/seconds, all[last/2], all[last*99/100])
}

func main() {
	client, err := clientv3.New(clientv3.Config{Endpoints: os.Args[1:]})
	check(err)
	mutexes := make([]*concurrency.Mutex, mostClients)
	for number := range mutexes {
		session, err := concurrency.NewSession(client)
		check(err)
		mutexes[number] = concurrency.NewMutex(session, fmt.Sprint("key", number))
	}
	for {
		var clients, milliseconds int
		if _, err := fmt.Scan(&clients, &milliseconds); err != nil {
			return
		}
		round(mutexes[:clients], time.Duration(milliseconds)*time.Millisecond)
	}
}
