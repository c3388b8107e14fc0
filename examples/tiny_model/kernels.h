// A thread pool and four plain operators. They are kept out of line so that each has a frame.
#pragma once

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tiny {

struct Matrix {
  Matrix(int rows, int columns) : rows(rows), columns(columns), values(size_t(rows) * columns) {}
  float* operator[](int row) { return &values[size_t(row) * columns]; }
  const float* operator[](int row) const { return &values[size_t(row) * columns]; }

  int rows, columns;
  std::vector<float> values;
};

// Splits a range among the caller and its workers. As in a real runtime, nothing on a worker's
// stack says which node of the model it is working for.
class ThreadPool {
 public:
  using Task = std::function<void(int begin, int end)>;

  explicit ThreadPool(int threads) : threads_(threads) {
    for (int part = 1; part < threads; part++) workers_.emplace_back(&ThreadPool::work, this, part);
  }

  ~ThreadPool() {
    publish(nullptr, 0);
    for (std::thread& worker : workers_) worker.join();
  }

  void parallel_for(int count, const Task& task) {
    publish(&task, count);
    run_part(0);
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return busy_ == 0; });
  }

 private:
  void publish(const Task* task, int count) {
    std::lock_guard lock(mutex_);
    task_ = task;
    count_ = count;
    busy_ = threads_ - 1;
    round_++;
    published_.notify_all();
  }

  void run_part(int part) { (*task_)(count_* part / threads_, count_ * (part + 1) / threads_); }

  void work(int part) {
    pthread_setname_np(pthread_self(), "worker");
    std::unique_lock lock(mutex_);
    for (long done = 0;; done++) {
      published_.wait(lock, [&] { return round_ > done; });
      if (!task_) return;
      lock.unlock();
      run_part(part);
      lock.lock();
      if (--busy_ == 0) finished_.notify_one();
    }
  }

  const int threads_;
  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable published_, finished_;
  const Task* task_ = nullptr;  // Null tells the workers to stop.
  int count_ = 0, busy_ = 0;
  long round_ = 0;
};

// Each kernel computes rows [begin, end) of its output.

// An image has a row per pixel and a column per channel. The filter is 3x3, with zero padding.
[[gnu::noinline]] inline void conv2d(const Matrix& image, int side, const Matrix& filters,
                                     Matrix& out, int begin, int end) {
  for (int pixel = begin; pixel < end; pixel++) {
    for (int filter = 0; filter < filters.rows; filter++) {
      float sum = 0;
      for (int tap = 0; tap < 9; tap++) {
        int y = pixel / side + tap / 3 - 1, x = pixel % side + tap % 3 - 1;
        if (y < 0 || y >= side || x < 0 || x >= side) continue;
        const float* weights = filters[filter] + tap * image.columns;
        for (int c = 0; c < image.columns; c++) sum += image[y * side + x][c] * weights[c];
      }
      out[pixel][filter] = sum;
    }
  }
}

[[gnu::noinline]] inline void matmul(const Matrix& a, const Matrix& b, Matrix& out, int begin,
                                     int end) {
  for (int i = begin; i < end; i++) {
    std::fill_n(out[i], out.columns, 0.0f);
    for (int k = 0; k < a.columns; k++)
      for (int j = 0; j < b.columns; j++) out[i][j] += a[i][k] * b[k][j];
  }
}

[[gnu::noinline]] inline void layer_norm(const Matrix& in, Matrix& out, int begin, int end) {
  for (int i = begin; i < end; i++) {
    float mean = 0, variance = 0;
    for (int j = 0; j < in.columns; j++) mean += in[i][j] / in.columns;
    for (int j = 0; j < in.columns; j++) variance += (in[i][j] - mean) * (in[i][j] - mean);
    float scale = 1 / std::sqrt(variance / in.columns + 1e-5f);
    for (int j = 0; j < in.columns; j++) out[i][j] = (in[i][j] - mean) * scale;
  }
}

[[gnu::noinline]] inline void softmax(const Matrix& in, Matrix& out, int begin, int end) {
  for (int i = begin; i < end; i++) {
    float largest = *std::max_element(in[i], in[i] + in.columns), sum = 0;
    for (int j = 0; j < in.columns; j++) sum += out[i][j] = std::exp(in[i][j] - largest);
    for (int j = 0; j < in.columns; j++) out[i][j] /= sum;
  }
}

}  // namespace tiny
