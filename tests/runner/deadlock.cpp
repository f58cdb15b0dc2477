// Four threads wait for a mutex that the main thread holds while it waits for them.
#include <mutex>
#include <thread>
#include <vector>

static std::mutex results;

static void work() {
    std::lock_guard<std::mutex> held(results);
}

int main() {
    results.lock();
    std::vector<std::thread> workers;
    for (int count = 0; count < 4; count++)
        workers.emplace_back(work);
    for (auto &worker : workers)
        worker.join();
}
