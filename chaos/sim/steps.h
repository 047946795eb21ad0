#pragma once

#include <memory>
#include <string>

#include "actor.h"

namespace assent::sim {

/// One application's part in an attempt. It does steps, and notes them in the history.
struct Part {
  Stage& stage;
  std::shared_ptr<client::Attempt> attempt;
  check::Number number = 0;
  std::string application;
  std::shared_ptr<Register> own_register;

  void perform(const Actor::Step& step, Callback<> done) const;

 private:
  check::Attempt& record() const { return stage.history.attempts[number]; }
  void note_read(const std::string& store, const std::string& key, std::string_view value) const;
  void get(const Actor::Step& step, Callback<> done) const;
  void scan(const Actor::Step& step, Callback<> done) const;
  void append(const Actor::Step& step, Callback<> done) const;
  void count(const Actor::Step& step, Callback<> done) const;
  void sign(Callback<> done) const;
};

}  // namespace assent::sim
