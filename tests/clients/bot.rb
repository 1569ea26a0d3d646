#!/usr/bin/env ruby
# A bot for both games on the stock msgpack gem, written from protocol.md alone.
require "msgpack"

def agree(key, from_events, view)
  abort "the events give #{key} #{from_events}, and the view #{view[key]}" unless from_events == view[key]
end

class OhWell
  def initialize(players, seat)
    @seat = seat
    @scores = [0] * players
  end

  def follow(event)
    case event["type"]
    when "deal"
      @bids = @scores.map { nil }
      @tricks = @scores.map { 0 }
      @trick = []
    when "bid" then @bids[event["seat"]] = event["bid"]
    when "play" then @trick << event["card"]
    when "trick"
      @tricks[event["seat"]] += 1
      @trick = []
    when "score" then @scores = event["scores"]
    end
  end

  def choose(view, legal)
    { "bids" => @bids, "tricks" => @tricks, "trick" => @trick, "scores" => @scores }.each do |key, value|
      agree(key, value, view)
    end
    @trump = view["trump"]
    if view["phase"] == "bid"
      likely = view["hand"].count { |card| power(card) > 30 || card[0] == "A" }
      return [legal.min_by { |bid| (bid.to_i - likely).abs }.to_i, "#{likely} likely tricks"]
    end
    to_beat = @trick.map { |card| power(card) }.max || 8
    winners, losers = legal.sort_by { |card| power(card) }.partition { |card| power(card) > to_beat }
    return [losers.last || winners.first, "ducking"] if @tricks[@seat] == @bids[@seat]

    [winners.first || losers.first, "winning cheaply"]
  end

  def power(card)
    "23456789TJQKA".index(card[0]) + (card[1] == @trump ? 26 : card[1] == @trick.first&.[](1) ? 13 : 0)
  end
end

class SmartMatch
  def initialize(players, seat)
    @players = players
    @seat = seat
    @out = []
  end

  def follow(event)
    case event["type"]
    when "deal"
      @counts = [event["hand"].size] * @players
      @top = event["top"]
    when "play"
      @counts[event["seat"]] -= 1
      @top = event["card"]
    when "draw" then @counts[event["seat"]] += event["count"]
    when "out" then @out << event["seat"]
    end
  end

  # Dragons are kept until a rival is nearly out.
  def choose(view, legal)
    { "counts" => @counts, "top" => @top, "out" => @out }.each { |key, value| agree(key, value, view) }
    threat = @counts.each_with_index.any? { |count, seat| seat != @seat && count.between?(1, 2) }
    move = legal.find { |option| option.include?("-") && option.start_with?("dragon") == threat }
    [move || legal.first, threat ? "a rival is nearly out" : "no hurry"]
  end
end

$stdin.binmode
$stdout.binmode
$stdout.sync = true

hello = player = nil
MessagePack::Unpacker.new($stdin).each do |message|
  case message["type"]
  when "hello"
    hello = message
    $stdout.write({ type: "ready" }.to_msgpack)
  when "start"
    player = (hello["game"] == "oh-well" ? OhWell : SmartMatch).new(hello["players"], message["seat"])
    warn "ruby: #{hello["game"]} in seat #{message["seat"]}"
    $stdout.write({ type: "ready" }.to_msgpack)
  when "turn"
    message["events"].each { |event| player.follow(event) }
    move, why = player.choose(message["view"], message["legal"])
    $stdout.write({ type: "move", id: message["id"], move: move, note: "ruby: #{why}" }.to_msgpack)
  end
end
